package launcher

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

func newPortal(t *testing.T) Portal {
	t.Helper()
	p := Portal{Key: rand.Text(), Leaf: "12.0-0-1"}
	t.Cleanup(func() { _ = os.RemoveAll(p.dir()) })
	return p
}

func TestPortalLeadsToTheHostsFirstNode(t *testing.T) {
	p, first := newPortal(t), t.TempDir()
	for i, scratch := range []string{first, t.TempDir()} {
		if made, err := p.extend(scratch); err != nil || made != (i == 0) {
			t.Fatalf("node %d: made = %t, %v", i, made, err)
		}
	}
	if got, err := os.Readlink(p.path()); got != first {
		t.Errorf("it leads to %q (%v), want %s", got, err, first)
	}
}

func TestPortalRefusesOtherPaths(t *testing.T) {
	good := newPortal(t)
	for _, p := range []Portal{{good.Key, ".."}, {good.Key, "1/2"}, {good.Key, ""}, {good.Key + "/x", good.Leaf}} {
		if made, err := p.extend(t.TempDir()); made || err == nil {
			t.Errorf("%+v: made = %t, %v", p, made, err)
		}
	}
}

func TestPortalRefusesAnotherAccountsDirectory(t *testing.T) {
	need.Root(t)
	p := newPortal(t)
	if err := os.Mkdir(p.dir(), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(p.dir(), 65534, 65534); err != nil {
		t.Fatal(err)
	}
	_, err := p.extend(t.TempDir())
	if links, _ := filepath.Glob(p.dir() + "/*"); err == nil || len(links) > 0 {
		t.Errorf("got %v, and made %q", err, links)
	}
}
