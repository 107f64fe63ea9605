package execute

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Output opens what the job has printed so far. Read it with ReadAt alone: it
// may share its offset with the job. The error is [fs.ErrNotExist] once it is gone.
func (j *Job) Output(stream hostapi.Stream) (*os.File, error) {
	if name := stream.File(&j.task.Spec); name != "" {
		return openOutput(j.account, within(j.command.Dir, name))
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

// printed is [Job.Output] for a job that is gone, where the output would vanish
// with [Job.Close]. It is nil if there is none of that kind.
func (j *Job) printed(stream hostapi.Stream) *os.File {
	if spooled := j.spooled[stream.Descriptor()-1]; spooled != nil && isEmpty(spooled) || stream.InPlace(&j.task.Spec) != "" {
		return nil
	}
	file, err := j.Output(stream)
	if err != nil {
		return nil // the job has removed its own output
	}
	if isEmpty(file) {
		_ = file.Close()
		return nil
	}
	return file
}

// OpenOutput opens a file that one of the owner's jobs wrote, with that job's rights.
func (r *Runner) OpenOutput(ctx context.Context, owner events.UserName, path string) (*os.File, error) {
	who, err := r.accounts.For(ctx, owner)
	if err != nil {
		return nil, err
	}
	return openOutput(who, path)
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

// keepPrinted copies what the job printed to the outbox, and names it in the artifacts.
func (j *Job) keepPrinted(_ context.Context, end *Ending) {
	for _, stream := range hostapi.Streams() {
		printed := j.printed(stream)
		if printed == nil {
			continue
		}
		path := j.runner.outbox(j.run.ID, stream)
		digest, err := copyAndHash(path, io.NewSectionReader(printed, 0, math.MaxInt64))
		if err := errors.Join(err, printed.Close()); err != nil {
			_ = os.Remove(path)
			end.Outcome, end.Hold = events.OutcomeFailed, &events.Hold{
				Code: events.HoldOutputTransfer, Reason: "cannot keep the job's output on " + string(j.runner.host) + ": " + err.Error(),
			}
			return
		}
		*stream.Artifact(&end.Artifacts) = digest
	}
}

func copyAndHash(path string, from io.Reader) (events.Digest, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), from)
	return events.Digest(hex.EncodeToString(hash.Sum(nil))), errors.Join(err, file.Close())
}
