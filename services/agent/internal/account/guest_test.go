package account

import (
	"fmt"
	"testing"
)

func TestGuestsNeverShareAUID(t *testing.T) {
	// Three ids make collisions certain.
	few, dir, holders := uids{guestUIDs.first, 3}, t.TempDir(), map[uint32]string{}
	for n := range 3 {
		owner := fmt.Sprint("guest", n)
		uid, err := (&Directory{Guests: dir}).guestUID(t.Context(), owner, few)
		if err != nil || holders[uid] != "" {
			t.Fatalf("%s got %d, %v; others have %v", owner, uid, err, holders)
		}
		holders[uid] = owner
	}
	for uid, owner := range holders {
		if again, err := (&Directory{Guests: dir}).guestUID(t.Context(), owner, few); again != uid || err != nil {
			t.Errorf("after a restart %s has %d, %v, in place of %d", owner, again, err, uid)
		}
	}
	for what, free := range map[string]uids{"a guest's": few, "root's": {0, 1}} {
		if uid, err := (&Directory{Guests: dir}).guestUID(t.Context(), "late", free); err == nil {
			t.Errorf("got %d, which is %s", uid, what)
		}
	}
}

func TestGuestsGetIDsThatTheirContainerHas(t *testing.T) {
	for uidMap, want := range map[string]uids{
		"         0          0 4294967295\n": guestUIDs,
		"0 1000 1\n1 100000 65536\n":         fewGuestUIDs,
		"0 1000000 1000000000\n":             fewGuestUIDs,
	} {
		if got := usableUIDs(uidMap); got != want {
			t.Errorf("%q: got %v", uidMap, got)
		}
	}
}
