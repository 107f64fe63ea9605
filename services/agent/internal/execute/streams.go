package execute

import (
	"cmp"
	"context"
	"os"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// openStreams opens stdin, stdout and stderr: the files that the job names, or else a spool.
func (j *Job) openStreams(context.Context) (err error) {
	if spec := &j.task.Spec; cmp.Or(spec.Input, spec.Output, spec.Error) != "" {
		if err := j.account.Do(j.openNamed); err != nil {
			return err
		}
	}
	for i := range j.spooled {
		if j.named[1+i] != nil {
			continue
		}
		if j.spooled[i], err = j.runner.spool.get(j.account); err != nil {
			return hold(events.HoldCannotWrite, "cannot keep the job's output on "+string(j.runner.host), err)
		}
	}
	return nil
}

// openNamed runs with the job's rights.
func (j *Job) openNamed() (err error) {
	spec, dir := &j.task.Spec, j.command.Dir
	if spec.Input != "" {
		if j.named[0], err = openInput(within(dir, spec.Input)); err != nil {
			return j.fault(events.HoldCannotRead, "cannot read the input file "+within(dir, spec.Input), err)
		}
	}
	// Appending lets several writers share a file, under whatever names.
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !j.run.Prepared {
		flags |= os.O_TRUNC
	}
	for i, stream := range hostapi.Streams() {
		name := stream.File(spec)
		if name == "" {
			continue
		}
		if j.named[1+i], err = account.Open(within(dir, name), flags); err != nil {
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

func (j *Job) descriptors() [3]*os.File {
	files := [3]*os.File{cmp.Or(j.named[0], j.runner.null), cmp.Or(j.named[1], j.spooled[0]), cmp.Or(j.named[2], j.spooled[1])}
	if j.merged {
		files[2] = files[1]
	}
	return files
}

func (j *Job) closeNamed() {
	for _, file := range j.named {
		_ = file.Close() // it may be nil
	}
	j.named = [3]*os.File{}
}

func (j *Job) closeStreams() {
	j.closeNamed()
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, file := range j.spooled {
		if file != nil {
			j.runner.spool.put(j.account, file, j.shared)
		}
		j.spooled[i] = nil
	}
}

// Prepare is for a gang's node, before the host accepts it and so before any
// node starts. It empties the output files, which the nodes then only append to.
func (r *Runner) Prepare(ctx context.Context, task *hostapi.Task) {
	who, err := r.accounts.For(ctx, task.Owner)
	if err != nil || task.Travels {
		return // Start meets the same fault, and reports it.
	}
	_ = who.Do(func() error {
		for _, stream := range hostapi.Streams() {
			if path := stream.InPlace(&task.Spec); path != "" {
				if file, err := account.Open(path, os.O_WRONLY|os.O_TRUNC); err == nil {
					_ = file.Close()
				}
			}
		}
		return nil
	})
}
