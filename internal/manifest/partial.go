package manifest

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Partials names the files that an agent has yet to finish. The same output gets the
// same name, so the write that follows a crash removes what the crash left.
type Partials struct {
	// Agent must have no other process.
	Agent events.AgentID

	mu    sync.Mutex
	inUse map[string]bool
}

func randomPartial() string { return OwnPrefix + "-" + rand.Text() }

// name returns one that no other write uses until release is called. A nil p gives random ones.
func (p *Partials) name(e api.FileEntry) (name string, release func()) {
	if p == nil {
		return randomPartial(), func() {}
	}
	name = fmt.Sprintf("%s-%.16x", OwnPrefix, sha256.Sum256(fmt.Appendln(nil, p.Agent, e.Digest, e.Path)))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inUse[name] {
		return randomPartial(), func() {}
	} else if p.inUse == nil {
		p.inUse = map[string]bool{}
	}
	p.inUse[name] = true
	return name, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.inUse, name)
	}
}

// createPartial returns a new file, and its path within root.
func createPartial(root *os.Root, dir, name string) (*os.File, string, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	partial := path.Join(dir, name)
	file, err := root.OpenFile(partial, flags, 0o600)
	if errors.Is(err, fs.ErrExist) && root.Remove(partial) == nil {
		file, err = root.OpenFile(partial, flags, 0o600)
	}
	// What has the name may be another account's, and stay.
	if errors.Is(err, fs.ErrExist) {
		partial = path.Join(dir, randomPartial())
		file, err = root.OpenFile(partial, flags, 0o600)
	}
	return file, partial, err
}
