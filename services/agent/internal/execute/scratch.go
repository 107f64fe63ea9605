package execute

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// ErrScratchHangs is the host's fault, and says that the job has not started and will not.
var ErrScratchHangs = errors.New("the scratch directory does not answer")

func (r *Runner) scratchFault() error {
	return fmt.Errorf("%w: %s on %s", ErrScratchHangs, r.scratch, r.host)
}

func (j *Job) makeScratch(context.Context) error {
	j.run.Wait.On(j.runner.scratch)
	defer j.run.Wait.On("")
	late := time.AfterFunc(scratchPatience, func() { close(j.scratchHangs) })
	err := j.newScratch()
	if !late.Stop() {
		return j.runner.scratchFault()
	}
	return err
}

func (j *Job) newScratch() error {
	root, task := j.runner.scratch, j.task
	dir := root + "/" + task.Job.String() + "-" + strconv.Itoa(task.Node) + "-" + strconv.Itoa(task.Attempt)
	if j.runner.idle.take(j, dir) {
		return nil
	}
	err := unix.Mkdir(dir, 0o700)
	if errors.Is(err, unix.ENOENT) {
		if err = j.runner.root.mend(root); err == nil {
			err = unix.Mkdir(dir, 0o700)
		}
	}
	if err == nil {
		j.scratch = dir
		j.ads, err = createAdFiles(dir)
	}
	if err == nil {
		// It is dated back, so that even a change within the grain of the clock shows.
		dated := time.Now().Add(-2 * time.Second).Truncate(time.Second)
		if err = errors.Join(os.Chtimes(dir, dated, dated), j.account.Give(dir)); err == nil {
			j.dated = dated
		}
	}
	if err != nil {
		return hold(events.HoldCannotStart, "cannot make a scratch directory in "+root+" on "+string(j.runner.host), err)
	}
	return nil
}

func (j *Job) findScratch(context.Context) error {
	_, err := os.Lstat(j.past.Scratch)
	if err == nil {
		j.scratch = j.past.Scratch
	}
	return err
}

func (j *Job) removeScratch() {
	if j.scratch == "" || j.outputs == nil && j.runner.idle.put(j) {
		return
	}
	if j.ads.close(); j.outputs != nil {
		j.outputs.Dir = j.runner.outbox.takeScratch(j.run.ID, j.scratch)
		return
	}
	if err := removeTree(j.scratch); err != nil {
		j.runner.log.Warn("cannot remove a scratch directory", "job", j.task.Job, "error", err)
	}
}

// removeTree removes a directory, even one in which a job left read-only directories.
func removeTree(dir string) error {
	if unix.Rmdir(dir) == nil || os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), filepath.Base(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // RemoveAll reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// DiskUsage is the room that the job's scratch directory takes.
func (j *Job) DiskUsage() events.Kilobytes { return diskUsage(j.scratch) }

func diskUsage(root string) events.Kilobytes {
	var bytes int64
	linked := map[uint64]bool{} // A file with several names takes its room once.
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) != nil || linked[stat.Ino] {
			return nil
		}
		if bytes += 512 * stat.Blocks; stat.Nlink > 1 && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			linked[stat.Ino] = true
		}
		return nil
	})
	return events.Kilobytes(bytes >> 10)
}
