package launcher

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// Portal is a path that leads to a scratch directory of the gang on each of its
// hosts: /tmp/roost-gang-KEY/LEAF. mpirun has the ranks start in the directory that its
// PWD names, and node 0's own path to its scratch directory is not on other hosts.
type Portal struct {
	Key string `json:"key"`
	// Leaf is the name of node 0's scratch directory.
	Leaf string `json:"leaf"`
}

func (p Portal) dir() string  { return "/tmp/roost-gang-" + p.Key }
func (p Portal) path() string { return p.dir() + "/" + p.Leaf }

// foundPortal is for node 0. The link is not the path's last part, so that find and du descend.
func foundPortal(scratch string) (Portal, error) {
	p := Portal{Key: rand.Text()[:12], Leaf: filepath.Base(scratch)}
	return p, os.Symlink(filepath.Dir(scratch), p.dir())
}

// extend makes the portal lead to a scratch directory on this host, unless it
// leads to that of another node here. It reports whether it made the directory.
func (p Portal) extend(scratch string) (made bool, err error) {
	if ok, _ := regexp.MatchString(`^[A-Z0-9]+/[0-9][0-9.-]*$`, p.Key+"/"+p.Leaf); !ok {
		return false, fmt.Errorf("%q is not the path of a gang's directory", p.path())
	}
	if err = os.Mkdir(p.dir(), 0o700); err == nil {
		made, err = true, os.Chmod(p.dir(), 0o755)
	} else if errors.Is(err, fs.ErrExist) {
		err = checkOwner(p.dir())
	}
	if err == nil {
		if _, err = os.Lstat(p.path()); err != nil {
			err = os.Symlink(scratch, p.path())
		}
	}
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return made, err
}

// checkOwner refuses a directory that a user has made after seeing its name on another host.
func checkOwner(dir string) error {
	var stat syscall.Stat_t
	if err := syscall.Lstat(dir, &stat); err != nil {
		return err
	}
	if stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another account", dir)
	}
	return nil
}
