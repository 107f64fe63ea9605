package account

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/services/internal/passwd"
)

// uids are a range of user ids.
type uids struct{ first, count uint32 }

var (
	// guestUIDs lie above what useradd, subordinate ids and sssd's mapping give
	// out, and below 2^31, where some programs and filesystems take ids for negative.
	guestUIDs = uids{2_001_000_000, 140_000_000}
	// fewGuestUIDs are for a container that has only 65,536 ids. Neither useradd nor systemd uses them.
	fewGuestUIDs = uids{60_706, 478}
)

// usableUIDs returns the guests' range, given the text of /proc/self/uid_map.
func usableUIDs(uidMap string) uids {
	for line := range strings.Lines(uidMap) {
		var first, outside, count uint64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil &&
			first <= uint64(guestUIDs.first) && uint64(guestUIDs.first+guestUIDs.count) <= first+count {
			return guestUIDs
		}
	}
	return fewGuestUIDs
}

// Guest reports an account that is in none of the host's databases.
func (a *Account) Guest() bool { return a.whyGuest != "" }

func (d *Directory) guest(ctx context.Context, owner, why string) (*Account, error) {
	free := guestUIDs
	if uidMap, err := os.ReadFile("/proc/self/uid_map"); err == nil {
		free = usableUIDs(string(uidMap))
	}
	uid, err := d.guestUID(ctx, owner, free)
	return &Account{Name: "guest-" + owner, whyGuest: owner + " " + why, Credential: &syscall.Credential{Uid: uid, Gid: uid}}, err
}

// guestUID returns an id that is the owner's alone, for good. It follows from the
// name, so that hosts which share files agree on it without being told.
func (d *Directory) guestUID(ctx context.Context, owner string, free uids) (uint32, error) {
	const mostTries = 500
	if err := os.MkdirAll(d.Guests, 0o700); err != nil {
		return 0, err
	}
	hash := sha256.Sum256([]byte(owner))
	start := binary.BigEndian.Uint32(hash[:]) % free.count
	for try := range min(mostTries, free.count) {
		uid := free.first + (start+try)%free.count
		if _, err := passwd.ByUID(ctx, uid); err == nil {
			continue
		} else if !errors.Is(err, passwd.ErrUnknown) {
			return 0, err
		}
		// Of two that make a link at once, one fails.
		record := filepath.Join(d.Guests, fmt.Sprint(uid))
		if err := os.Symlink(owner, record); err != nil && !errors.Is(err, fs.ErrExist) {
			return 0, err
		}
		if holder, err := os.Readlink(record); err != nil || holder == owner {
			return uid, err
		}
	}
	return 0, fmt.Errorf("no uid is left for a guest; %s records those that are taken", d.Guests)
}
