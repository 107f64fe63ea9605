package execute

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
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

// unlessSick drops the error of making a directory on a disk that may recover. The agent then joins as unhealthy.
// It must not where others can write, as in /tmp: they could take the name, and the agent runs and removes what is under it.
func unlessSick(dir string, err error) error {
	sick := slices.ContainsFunc([]error{unix.EROFS, unix.ENOSPC, unix.EDQUOT}, func(sick error) bool { return errors.Is(err, sick) })
	var parent unix.Stat_t
	if sick && unix.Stat(filepath.Dir(dir), &parent) == nil && parent.Mode&0o022 == 0 && (parent.Uid == 0 || int(parent.Uid) == os.Geteuid()) {
		return nil
	}
	return err
}

var errTakenOver = errors.New("another account has taken over")

// checkOurs tells a directory of this agent's from one that anyone made in /tmp.
func checkOurs(dir string) error {
	var stat unix.Stat_t
	switch err := unix.Lstat(dir, &stat); {
	case err != nil:
		return err
	case stat.Mode&unix.S_IFMT != unix.S_IFDIR:
		return errTakenOver
	case int(stat.Uid) == os.Geteuid():
		return nil
	}
	// Some filesystems give every file the same owner.
	probe, err := os.CreateTemp(filepath.Dir(dir), ".roost-")
	if err != nil {
		return err
	}
	defer discard(probe)
	if own := new(unix.Stat_t); unix.Fstat(int(probe.Fd()), own) != nil || own.Uid != stat.Uid {
		return errTakenOver
	}
	return nil
}

// rootKeeper keeps the scratch root there.
type rootKeeper struct {
	mu sync.Mutex
	// made says that the agent has made or inherited it.
	made bool
}

// mend makes the root if that is still to do, or if a cleaner of old temporary files has taken it. Else it removes nothing, since jobs run there.
func (k *rootKeeper) mend(dir string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.made {
		if err := checkOurs(dir); err == nil {
			return os.Chmod(dir, 0o755)
		} else if !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), makeScratchRoot(dir))
	k.made = k.made || err == nil
	return err
}
