package execute

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Output opens what the job has printed so far. Read it with ReadAt alone: it
// may share its offset with the job. The error is [fs.ErrNotExist] once it is gone.
func (j *Job) Output(stream hostapi.Stream) (*os.File, error) {
	if name := stream.File(&j.task.Spec); name != "" {
		return j.runner.awaitOutput(context.Background(), j.task.Owner, j.account, within(j.command.Dir, name))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	file := j.spooled[stream.Descriptor()-1]
	if file == nil {
		return nil, fs.ErrNotExist
	}
	j.shared = true
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), string(stream)), nil
}

// OpenOutput opens a file that one of the owner's jobs wrote, with that job's rights.
func (r *Runner) OpenOutput(ctx context.Context, owner events.UserName, path string) (*os.File, error) {
	who, err := r.accounts.For(ctx, owner)
	if err != nil {
		return nil, err
	}
	return r.awaitOutput(ctx, owner, who, path)
}

// awaitOutput gives up on a file whose filesystem does not answer.
func (r *Runner) awaitOutput(ctx context.Context, owner events.UserName, who *account.Account, path string) (*os.File, error) {
	const patience = 4 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var file *os.File
	err := r.stuck.await(ctx, owner, nil, func() (err error) {
		file, err = openOutput(who, path)
		return err
	}, func() { _ = file.Close() }) // it may be nil
	if errors.Is(err, errLeftBehind) {
		return nil, fmt.Errorf("cannot read %s: %w", path, patient.ErrNoAnswer)
	}
	return file, err
}

// openOutput takes a device or a FIFO as a file that keeps nothing.
func openOutput(who *account.Account, path string) (file *os.File, err error) {
	err = who.Do(func() error {
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			path = os.DevNull
		}
		if file, err = account.Open(path, os.O_RDONLY); err != nil {
			return fmt.Errorf("cannot read %s: %w", path, err)
		}
		if info, err := file.Stat(); path != os.DevNull && (err != nil || !info.Mode().IsRegular()) {
			return errors.Join(fmt.Errorf("%s is not a regular file", path), file.Close())
		}
		return nil
	})
	return file, err
}

// keepPrinted notes where the streams are that would vanish with the job.
func (j *Job) keepPrinted(o *transfer.Outputs) {
	j.mu.Lock()
	defer j.mu.Unlock()
	spec := &j.task.Spec
	for i, stream := range hostapi.Streams() {
		file, size := j.spooled[i], int64(0)
		if file != nil {
			size = sizeOf(file)
		}
		if o.Held[i] = shortContent(file, size); o.Held[i] != nil {
			j.spent, j.spooled[i] = append(j.spent, file), nil
		} else if size != 0 {
			o.Spooled[i] = move(file.Name(), filepath.Join(j.runner.outbox.printed, fmt.Sprintf("%d.%s", j.run.ID, stream)))
			j.spooled[i] = nil
			_ = file.Close()
		} else if name := stream.File(spec); name != "" && stream.InPlace(spec) == "" {
			// The job may have removed its own output.
			err := patient.Do(blockedAfter, func() error {
				file, err := openOutput(j.account, within(j.command.Dir, name))
				if err != nil {
					return err
				}
				return file.Close()
			})
			if err == nil || errors.Is(err, patient.ErrNoAnswer) {
				o.Named[i] = filepath.Join(spec.InitialDir, name)
			}
		}
	}
}
