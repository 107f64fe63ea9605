package execute

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
)

// Node returns the launcher's part in a gang's node, or nil for any other job.
func (j *Job) Node() *launcher.Node { return j.node }

// openNode gives a gang's node what mpirun needs, and adds to its environment.
func (j *Job) openNode(context.Context) error {
	if len(j.task.Gang) == 0 {
		return nil
	}
	program, err := j.runner.installLauncher()
	if err == nil {
		j.node, err = launcher.Open(j.place(program))
	}
	if err != nil {
		return j.fault(events.HoldCannotStart, "cannot write the launcher's files in "+j.runner.scratch, err)
	}
	j.node.Furnish(j.env)
	return nil
}

func (j *Job) place(program string) launcher.Place {
	return launcher.Place{Agent: j.runner.agent, Task: j.task, Account: j.account, Scratch: j.scratch, Dir: j.command.Dir, Program: program}
}

func (j *Job) resumeNode(context.Context) error {
	if traces := j.past.Node; traces != nil {
		j.node = launcher.Resume(j.place(""), *traces)
	}
	return nil
}

func (j *Job) closeNode() {
	if j.node == nil {
		return
	}
	if err := j.node.Close(); err != nil {
		j.runner.log.Warn("cannot remove the launcher's files", "job", j.task.Job, "error", err)
	}
}

// watchOwn arranges for [Job.Exited], once the job's own process has started.
func (j *Job) watchOwn() {
	j.exited = j.First().Done()
	if j.node == nil {
		return
	}
	j.node.Attach(j.Processes, j.command)
	if j.task.Node == 0 {
		return
	}
	exited := make(chan struct{})
	j.exited = exited
	go func() {
		defer close(exited)
		select {
		case <-j.First().Done():
		case <-j.node.Standby():
		}
	}()
}

// standsBy says that the node's own process has reached an mpirun that will wait
// until the gang ends. That counts as an exit with 0.
func (j *Job) standsBy() bool {
	if j.node == nil {
		return false
	}
	select {
	case <-j.node.Standby():
		return true
	default:
		return false
	}
}

// Stop sends a signal to the group of the job's own process.
func (j *Job) Stop(signal syscall.Signal) {
	if j.standsBy() {
		// Asked politely, mpirun takes seconds and complains of daemons that never came.
		j.First().Signal(syscall.SIGKILL)
	}
	if j.node == nil || !j.node.Launched() {
		j.Processes.Stop(signal)
		return
	}
	// mpirun passes the signal on to its ranks, for which its daemons must live.
	j.First().Signal(signal)
	j.Drain()
}

// installLauncher returns a path at which any job can run this binary as the launcher.
func (r *Runner) installLauncher() (string, error) {
	r.installing.Lock()
	defer r.installing.Unlock()
	path := filepath.Join(r.scratch, launcher.ProgramName)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	_ = os.Remove(path) // a link to a binary that is gone
	if binary, err := os.Executable(); err == nil && reachable(binary) {
		return path, os.Symlink(binary, path)
	}
	err := copySelf(path)
	if err != nil {
		_ = os.Remove(path)
	}
	return path, err
}

func copySelf(path string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	dir, name := filepath.Split(path)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, self)
	return errors.Join(err, file.Chmod(0o755), manifest.CloseProgram(file, root, name))
}
