package supervisor

import (
	"crypto/sha256"
	"encoding/binary"
	"os"
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// brand marks every process that one agent started, in any of its sessions.
//
// The mark is the soft RLIMIT_LOCKS, which Linux has not enforced since 2.4.25.
// Unlike a process group, an environment variable or a descriptor, it outlasts
// all that a daemon does to detach itself. Its high half is the brand, and its
// low half the family.
type brand uint32

func brandOf(identity string) brand {
	sum := sha256.Sum256([]byte(identity))
	// Far above any limit that a person would set, and below "unlimited".
	return brand(binary.BigEndian.Uint32(sum[:])>>2 | 1<<30)
}

// mark is the limit that a family's processes carry. The supervisor has that of family 0.
func (b brand) mark(family familyID) unix.Rlimit {
	return unix.Rlimit{Cur: uint64(b)<<32 | uint64(family), Max: unix.RLIM_INFINITY}
}

// read returns the family that a process is marked with, if it has this brand.
func (b brand) read(pid int) (familyID, bool) {
	mark := inspect(pid, procfs.Proc.Limits).FileLocks
	return familyID(mark), brand(mark>>32) == b
}

// sweep kills the processes with this brand and their descendants. It reports
// whether there were any, and whether all of those are past running again.
func (b brand) sweep() (found, stuck bool) {
	var marked []int
	for _, pid := range allProcesses() {
		if _, ok := b.read(pid); ok && pid != os.Getpid() && alive(pid) {
			marked = append(marked, pid)
		}
	}
	return len(marked) > 0, killAndCheck(withDescendants(marked))
}

func (b brand) String() string { return "roost-" + strconv.FormatUint(uint64(b), 16) }
