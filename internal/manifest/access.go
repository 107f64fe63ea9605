package manifest

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

// access says who may use a file. Its mode alone does not: what the group's bits
// open depends on its group and its ACL.
type access struct {
	mode  fs.FileMode
	group int
	acl   []byte
}

// accessOf returns that of a regular file, or nil if there is none of that name.
func accessOf(root *os.Root, name string) *access {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	a := &access{mode: info.Mode().Perm(), group: groupOf(info)}
	file, err := root.OpenFile(name, ReadFlags, 0)
	if err != nil {
		a.closeToGroup()
		return a
	}
	defer file.Close()
	if size, err := unix.Fgetxattr(int(file.Fd()), aclAttribute, nil); err == nil {
		a.acl = make([]byte, size)
		if _, err := unix.Fgetxattr(int(file.Fd()), aclAttribute, a.acl); err != nil {
			a.acl = nil
			a.closeToGroup()
		}
	}
	return a
}

func groupOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }

// closeToGroup leaves the group no more than anyone has.
func (a *access) closeToGroup() { a.mode &^= 0o070 &^ (a.mode << 3) }

// giveTo opens a private file to the same people, or to fewer where its writer cannot name them.
func (a *access) giveTo(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// It may have one from its directory.
	_ = unix.Fremovexattr(int(file.Fd()), aclAttribute)
	if groupOf(info) != a.group && file.Chown(-1, a.group) != nil || a.acl != nil && unix.Fsetxattr(int(file.Fd()), aclAttribute, a.acl, 0) != nil {
		a.closeToGroup()
	}
	return file.Chmod(a.mode)
}
