package manifest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

// readableBy is an ACL, as Linux stores it, that lets the owner and one other user read.
func readableBy(uid uint32) []byte {
	type entry struct {
		Tag, Rights uint16
		ID          uint32
	}
	const owner, user, group, mask, others, none = 1, 2, 4, 16, 32, 1<<32 - 1
	acl, _ := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []entry{{owner, 6, none}, {user, 4, uid}, {group, 0, none}, {mask, 4, none}, {others, 0, none}})
	return acl
}

// asUser has the rights of a uid to files, in a thread that ends with the work.
func asUser(uid int) func(func() error) error {
	return func(work func() error) error {
		done := make(chan error)
		go func() {
			runtime.LockOSThread()
			if err := unix.Setfsuid(uid); err != nil {
				done <- err
				return
			}
			done <- work()
		}()
		return <-done
	}
}

func TestAnOutputIsOpenToNobodyWhoCouldNotReadTheFileThatItReplaces(t *testing.T) {
	need.Root(t)
	const writer, reader, project = 4001, 4002, 4003
	for name, c := range map[string]struct {
		uid, group, wantGroup int
		acl, ofDirectory      []byte
		mode, wantMode        fs.FileMode
	}{
		"of a group":                       {group: project, mode: 0o640, wantGroup: project, wantMode: 0o640},
		"with an ACL":                      {acl: readableBy(reader), mode: 0o640, wantMode: 0o640},
		"without the ACL of its directory": {ofDirectory: readableBy(reader), mode: 0o640, wantMode: 0o640},
		"of a group that the writer lacks": {uid: writer, group: project, mode: 0o640, wantMode: 0o600},
		"that anyone reads":                {uid: writer, group: project, mode: 0o664, wantMode: 0o644},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := dir + "/x"
			err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chown(path, c.uid, c.group), os.Chmod(path, c.mode), os.Chown(dir, c.uid, 0))
			if c.acl != nil {
				err = errors.Join(err, unix.Setxattr(path, aclAttribute, c.acl, 0))
			} else if c.ofDirectory != nil {
				err = errors.Join(err, unix.Setxattr(dir, "system.posix_acl_default", c.ofDirectory, 0))
			}
			if errors.Is(err, unix.ENOTSUP) {
				need.Missing(t, "a filesystem with ACLs")
			}
			root, failure := os.OpenRoot(dir)
			if err = errors.Join(err, failure); err != nil {
				t.Fatal(err)
			}
			disk := Disk{As: asUser(c.uid), OpenRoot: func(string) (*os.Root, error) { return root, nil }}
			output := api.OutputFile{Dir: dir, FileEntry: api.FileEntry{Path: "x", Mode: 0o644, Size: 3, Digest: events.DigestOf([]byte("new"))}}
			if err := disk.Write(t.Context(), output, strings.NewReader("new")); err != nil {
				t.Fatal(err)
			}
			info, err := os.Stat(path)
			if err != nil {
				t.Fatal(err)
			}
			acl := make([]byte, 100)
			size, _ := unix.Getxattr(path, aclAttribute, acl)
			if acl = acl[:max(size, 0)]; info.Size() != 3 || info.Mode() != c.wantMode || groupOf(info) != c.wantGroup || !bytes.Equal(acl, c.acl) {
				t.Errorf("it has %d bytes, the mode %v, the group %d and the ACL %x", info.Size(), info.Mode(), groupOf(info), acl)
			}
		})
	}
}
