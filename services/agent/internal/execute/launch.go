package execute

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// within resolves a path as a process in dir would. It keeps "..", whose meaning depends on symlinks.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
}

func (j *Job) launch(variables map[string]string, prepared bool) error {
	spec := &j.task.Spec
	env := j.environment(variables)
	j.command = supervisor.Command{
		Path: spec.Executable, Args: append([]string{spec.Executable}, spec.Arguments...),
		Dir: within(j.scratch, cmp.Or(spec.InitialDir, j.scratch)), Credential: j.account.Credential,
	}
	if err := j.openNode(env, j.command.Dir); err != nil {
		return err
	}
	if err := j.lend(env, variables[CAVariable]); err != nil {
		return j.fault(events.HoldCannotStart, "cannot put the agent's program or certificates in "+j.runner.scratch, err)
	}
	j.command.Env = flatten(env)
	var named [3]*os.File
	defer func() {
		for _, file := range named {
			_ = file.Close() // the process has its own copy
		}
	}()
	if !filepath.IsAbs(spec.Executable) || cmp.Or(spec.InitialDir, spec.Input, spec.Output, spec.Error) != "" {
		if err := j.account.Do(func() error { return j.openPaths(&named, env["PATH"], prepared) }); err != nil {
			return err
		}
	}
	files := []*os.File{cmp.Or(named[0], j.runner.null), named[1], named[2]}
	for i := range j.spooled {
		if files[1+i] != nil {
			continue
		}
		var err error
		if j.spooled[i], err = j.runner.spool.get(j.account); err != nil {
			return hold(events.HoldCannotWrite, "cannot keep the job's output on "+string(j.runner.host), err)
		}
		files[1+i] = j.spooled[i]
	}
	if j.merged {
		files[2] = files[1]
	}
	var limits supervisor.Limits
	if j.task.Slot > 0 {
		limits = supervisor.Limits{CPUs: j.task.Resources.CPUs, Memory: j.task.Resources.Memory}
	}
	var err error
	if j.Family, err = j.runner.supervisor.Start(j.command, files, limits, len(j.task.Gang) > 0); err == nil {
		j.watchOwn()
	}
	return err
}

// openPaths runs with the job's rights.
func (j *Job) openPaths(named *[3]*os.File, searchPath string, prepared bool) error {
	spec, dir := &j.task.Spec, j.command.Dir
	_, err := os.Stat(dir + "/.")
	if err != nil {
		return j.fault(events.HoldInitialDir, "cannot enter the initial directory "+dir, err)
	}
	if j.command.Path, err = findProgram(j.command.Path, dir, searchPath); err != nil {
		return j.fault(events.HoldCannotStart, "cannot find "+spec.Executable+" in PATH ("+searchPath+")", err)
	}
	if spec.Input != "" {
		if named[0], err = openInput(within(dir, spec.Input)); err != nil {
			return j.fault(events.HoldCannotRead, "cannot read the input file "+within(dir, spec.Input), err)
		}
	}
	// Appending lets several writers share a file, under whatever names.
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !prepared {
		flags |= os.O_TRUNC
	}
	for i, stream := range hostapi.Streams() {
		name := stream.File(spec)
		if name == "" {
			continue
		}
		if named[1+i], err = account.Open(within(dir, name), flags); err != nil {
			return j.fault(events.HoldCannotWrite, "cannot write the "+[]string{"output", "error"}[i]+" file "+within(dir, name), err)
		}
	}
	return nil
}

func openInput(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, syscall.EISDIR
	}
	return account.Open(path, os.O_RDONLY)
}

// findProgram looks for a bare name in the job's PATH, and then in its directory.
func findProgram(name, dir, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return within(dir, name), nil
	}
	for _, entry := range filepath.SplitList(searchPath) {
		path := within(within(dir, entry), name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	_, err := os.Stat(within(dir, name))
	return within(dir, name), err
}

// fault says where it happened and, where rights are the cause, to whom.
func (j *Job) fault(code events.HoldCode, what string, err error) *HoldError {
	what += " on " + string(j.runner.host)
	if errors.Is(err, os.ErrPermission) {
		what += " as " + j.account.Name
	}
	return hold(code, what, err)
}

// cannotRun explains a failed exec, whose errno alone misleads for scripts.
func (j *Job) cannotRun(errno syscall.Errno) *HoldError {
	fault := j.fault(events.HoldCannotStart, "cannot run "+j.command.Path, errno)
	head := make([]byte, 256)
	_ = j.account.Do(func() error {
		file, err := account.Open(j.command.Path, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.ReadAt(head, 0)
		return err
	})
	line, _, _ := bytes.Cut(bytes.TrimRight(head, "\x00"), []byte("\n"))
	interpreter, isScript := bytes.CutPrefix(line, []byte("#!"))
	switch {
	case errno == syscall.ENOENT && isScript && bytes.HasSuffix(line, []byte("\r")):
		fault.Reason += "; the script has Windows line endings (CRLF), so convert it with dos2unix"
	case errno == syscall.ENOENT && isScript:
		fault.Reason += fmt.Sprintf("; its interpreter %q is missing", bytes.TrimSpace(interpreter))
	case errno == syscall.ENOEXEC && bytes.HasPrefix(line, []byte("\ufeff#!")):
		fault.Reason += "; the script begins with a byte order mark, so save it without one"
	case errno == syscall.ENOEXEC && !bytes.HasPrefix(line, []byte("\x7fELF")):
		fault.Reason += "; a script needs a first line such as #!/bin/sh"
	}
	return fault
}
