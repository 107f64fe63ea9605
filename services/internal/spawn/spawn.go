// Package spawn runs the programs that a config file names. They may be on a dead mount, and Go stops the
// whole process until a child has reached its program. So the child is this binary again, which then becomes the program.
package spawn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/roost-sched/roost/internal/patient"
)

const (
	programName = "roost-spawn"
	// faultFD is where the child says why it cannot become the program.
	faultFD = 3
	// patience is how long a program's children may keep its streams open.
	patience = time.Second
)

// Command is exec.CommandContext in a directory, for [Run]. A nil env is this process's.
func Command(ctx context.Context, dir string, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	path := program
	if !strings.Contains(program, "/") {
		path, cmd.Err = exec.LookPath(program)
	}
	if cmd.Env = env; env == nil {
		if absolute, err := filepath.Abs(dir); err == nil {
			cmd.Env = append(os.Environ(), "PWD="+absolute)
		}
	}
	cmd.Args, cmd.WaitDelay = append([]string{programName, cmp.Or(dir, "."), path, program}, args...), patience
	return cmd
}

// Run returns soon after the command's context has ended, even if the program outlives SIGKILL.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	_, err := patient.Call(ctx, func() (struct{}, error) { return struct{}{}, run(cmd) })
	return cmp.Or(context.Cause(ctx), err)
}

func run(cmd *exec.Cmd) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		return err
	}
	fault, _ := io.ReadAll(ours)
	if err = cmd.Wait(); len(fault) > 0 {
		return errors.New(string(fault))
	}
	return err
}

func init() { //nolint:gochecknoinits // Any binary that reads a config may be the child, and a test's must not run its tests again.
	if len(os.Args) < 4 || os.Args[0] != programName {
		return
	}
	syscall.CloseOnExec(faultFD)
	dir, path, args := os.Args[1], os.Args[2], os.Args[3:]
	err := os.Chdir(dir)
	if err == nil {
		err = syscall.Exec(path, args, os.Environ())
	}
	fmt.Fprintf(os.NewFile(faultFD, "fault"), "cannot run %s: %v", path, err)
	os.Exit(1)
}
