package replica

import (
	"bytes"
	"slices"
	"sync"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// known holds the commits that this process has sent to the log and not yet
// read back.
type known struct {
	mu      sync.Mutex
	commits []expected
}

// expected is a commit, and what the controller's state made of its submissions.
type expected struct {
	events []events.Event
	shared projection.Shared
}

// Expect tells the replica of a commit that this process is about to append.
// It still counts only when it comes back from the log, but is not decoded
// again, and what is shared is not held in memory twice.
func (r *Replica) Expect(evs []events.Event, shared projection.Shared) {
	r.known.mu.Lock()
	defer r.known.mu.Unlock()
	// Whatever was expected from this point on was never stored.
	r.known.commits = slices.DeleteFunc(r.known.commits, func(old expected) bool { return old.events[0].Seq >= evs[0].Seq })
	r.known.commits = append(r.known.commits, expected{evs, shared})
}

// take returns what was expected of a commit, or nothing.
func (k *known) take(commit *journal.Commit) (found expected) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.commits) > 0 && k.commits[0].events[0].Seq <= commit.First {
		found, k.commits[0] = k.commits[0], expected{}
		k.commits = k.commits[1:]
	}
	evs := found.events
	if evs == nil || evs[len(evs)-1].Seq != commit.End.Seq {
		return expected{}
	}
	// Another leader may have written events of the same numbers, but not of the same ids.
	for line := range commit.Lines() {
		if bytes.Contains(line, []byte(evs[0].ID.String())) {
			return found
		}
		break
	}
	return expected{}
}
