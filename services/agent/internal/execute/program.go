package execute

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// findProgram checks the job's directory and finds its executable, with the job's rights.
func (j *Job) findProgram(context.Context) error {
	spec, dir := &j.task.Spec, j.command.Dir
	if filepath.IsAbs(j.command.Path) && spec.InitialDir == "" {
		return nil
	}
	return j.account.Do(func() error {
		j.run.Wait.On(dir)
		_, err := os.Stat(dir + "/.")
		if err != nil {
			return j.fault(events.HoldInitialDir, "cannot enter the initial directory "+dir, err)
		}
		if spec.ContainerImage != "" {
			return nil // Its driver looks in the image.
		}
		if j.command.Path, err = lookPath(j.command.Path, dir, j.env["PATH"], j.run.Wait); err != nil {
			return j.fault(events.HoldCannotStart, "cannot find "+spec.Executable+" in PATH ("+j.env["PATH"]+")", err)
		}
		return nil
	})
}

// within resolves a path as a process in dir would. It keeps "..", whose meaning depends on symlinks.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
}

// lookPath looks for a bare name in the job's PATH, and then in its directory.
func lookPath(name, dir, searchPath string, wait *Wait) (string, error) {
	if strings.Contains(name, "/") {
		return within(dir, name), nil
	}
	for _, entry := range filepath.SplitList(searchPath) {
		path := within(within(dir, entry), name)
		wait.On(path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	wait.On(within(dir, name))
	_, err := os.Stat(within(dir, name))
	return within(dir, name), err
}

// cannotRun explains a failed exec, whose errno alone misleads for scripts.
func (j *Job) cannotRun(errno syscall.Errno) *HoldError {
	fault := j.fault(events.HoldCannotStart, "cannot run "+j.command.Path, errno)
	head := make([]byte, 256)
	readHead := func() error {
		file, err := account.Open(j.command.Path, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.ReadAt(head, 0)
		return err
	}
	if err := patient.Do(blockedAfter, func() error { return j.account.Do(readHead) }); errors.Is(err, patient.ErrNoAnswer) {
		return fault
	}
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
