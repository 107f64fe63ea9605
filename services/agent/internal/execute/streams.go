package execute

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// openStreams opens stdin, stdout and stderr: the files that the job names, or else a spool.
func (j *Job) openStreams(ctx context.Context) (err error) {
	if spec := &j.task.Spec; cmp.Or(spec.Input, spec.Output, spec.Error) != "" {
		if err := j.account.Do(func() error { return j.openNamed(ctx) }); err != nil {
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
func (j *Job) openNamed(ctx context.Context) (err error) {
	spec, dir := &j.task.Spec, j.command.Dir
	if spec.Input != "" {
		j.run.Wait.On(within(dir, spec.Input))
		if j.named[0], err = openInput(within(dir, spec.Input)); err != nil {
			return j.fault(events.HoldCannotRead, "cannot read the input file "+within(dir, spec.Input), err)
		}
	}
	for i, stream := range hostapi.Streams() {
		name := stream.File(spec)
		if name == "" {
			continue
		}
		j.run.Wait.On(within(dir, name))
		// Appending lets several writers share a file, under whatever names.
		if j.named[1+i], err = account.Create(within(dir, name), os.O_WRONLY|os.O_APPEND, spec.Umask); err == nil && !j.run.Prepared && !addsToPrinted(j.task) {
			err = empty(ctx, j.named[1+i])
		}
		if err != nil {
			return j.fault(events.HoldCannotWrite, "cannot write the "+[]string{"output", "error"}[i]+" file "+within(dir, name), err)
		}
	}
	return nil
}

// empty spares a file that was so slow to open that another attempt may have it by now.
func empty(ctx context.Context, file *os.File) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := file.Truncate(0); !errors.Is(err, syscall.EINVAL) { // a device or a FIFO
		return err
	}
	return nil
}

func (j *Job) reopenSpools(context.Context) (err error) {
	j.shared = true
	for i, name := range j.past.Spooled {
		if name != "" && err == nil {
			j.spooled[i], err = os.OpenFile(name, os.O_RDWR|os.O_APPEND, 0) // A program that starts again gets it too.
		}
	}
	return err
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

// closeNamed does not wait: on a network filesystem, even closing a file asks the server.
func (j *Job) closeNamed() {
	if j.named == [3]*os.File{} {
		return
	}
	go func(files [3]*os.File) {
		for _, file := range files {
			_ = file.Close() // it may be nil
		}
	}(j.named)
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

// Dismiss forgets a job that is closed. Unless its result is on the disk, the next agent may yet take it up, and
// would find nothing printed in spool files that were emptied. So those then go, and the job would run again.
func (j *Job) Dismiss(resultKept bool) {
	j.Forget()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, file := range j.spent {
		j.runner.spool.put(j.account, file, j.shared || !resultKept)
	}
	j.spent = nil
}

// Prepare is for a gang's node, before the host accepts it and so before any
// node starts. It empties the output files, which the nodes then only append to.
func (r *Runner) Prepare(ctx context.Context, task *hostapi.Task, wait *Wait) {
	who, err := r.accounts.For(ctx, task.Owner)
	if err != nil || task.Travels || addsToPrinted(task) {
		return // Start meets the same fault, and reports it.
	}
	emptyAll := func() error {
		for _, stream := range hostapi.Streams() {
			if path := stream.InPlace(&task.Spec); path != "" {
				wait.On(path)
				if file, err := account.Open(path, os.O_WRONLY); err == nil {
					_, _ = empty(ctx, file), file.Close()
				}
			}
		}
		return nil
	}
	_ = r.stuck.await(ctx, task.Owner, wait, func() error { return who.Do(emptyAll) }, func() {})
}
