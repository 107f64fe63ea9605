package execute

import (
	"context"
	"crypto/sha256"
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

// scratchRoot chooses the directory for the jobs' scratch directories. It is in
// the data directory, unless the jobs' accounts could not reach that.
func scratchRoot(options Options) (string, error) {
	name := fmt.Sprintf("roost-scratch-%.6x", sha256.Sum256([]byte(string(options.Agent)+options.DataDir)))
	if options.Execute != "" {
		if !reachable(options.Execute) {
			return "", fmt.Errorf("EXECUTE = %s is not a directory that jobs' accounts can enter", options.Execute)
		}
		return filepath.Abs(filepath.Join(options.Execute, name))
	}
	if reachable(options.DataDir) {
		return filepath.Join(options.DataDir, "scratch"), nil
	}
	for _, dir := range []string{os.Getenv("TMPDIR"), "/var/tmp", "/tmp"} {
		if filepath.IsAbs(dir) && reachable(dir) {
			return filepath.Join(dir, name), nil
		}
	}
	return "", fmt.Errorf("jobs' accounts cannot enter %s; set EXECUTE to a directory that they can", options.DataDir)
}

func reachable(dir string) bool {
	dir, err := filepath.Abs(dir)
	resolved, missing := filepath.EvalSymlinks(dir)
	if err != nil || missing != nil {
		return false
	}
	for _, path := range []string{dir, resolved} {
		for ; os.Geteuid() == 0 && path != "/"; path = filepath.Dir(path) {
			if info, err := os.Stat(path); err != nil || info.Mode()&0o001 == 0 {
				return false
			}
		}
	}
	return true
}

// makeScratchRoot never takes over a directory that is there: in /tmp it could be anyone's.
func makeScratchRoot(dir string) error {
	if err := errors.Join(removeTree(dir), os.Mkdir(dir, 0o700)); err != nil {
		return fmt.Errorf("making the scratch directory: %w", err)
	}
	return os.Chmod(dir, 0o755)
}

func (j *Job) makeScratch(context.Context) error {
	root, task := j.runner.scratch, j.task
	dir := root + "/" + task.Job.String() + "-" + strconv.Itoa(task.Node) + "-" + strconv.Itoa(task.Attempt)
	if j.runner.idle.take(j, dir) {
		return nil
	}
	err := unix.Mkdir(dir, 0o700)
	if errors.Is(err, unix.ENOENT) {
		// A cleaner of old temporary files has taken the root.
		err = errors.Join(os.Mkdir(root, 0o700), os.Chmod(root, 0o755), unix.Mkdir(dir, 0o700))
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
	// The job may have mounted something in it.
	const patience = 20 * time.Second
	if err := bounded(patience, func() error { return removeTree(j.scratch) }); err != nil {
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
