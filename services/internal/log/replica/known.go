package replica

import (
	"bytes"
	"slices"
	"sync"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
)

// known holds the commits that this process has sent to the log and not yet
// read back.
type known struct {
	mu      sync.Mutex
	commits [][]events.Event
}

// Expect tells the replica of a commit that this process is about to append.
// It still counts only when it comes back from the log, but is not decoded
// again, and its specs are not held in memory twice.
func (r *Replica) Expect(evs []events.Event) {
	r.known.mu.Lock()
	defer r.known.mu.Unlock()
	// Whatever was expected from this point on was never stored.
	r.known.commits = slices.DeleteFunc(r.known.commits, func(old []events.Event) bool { return old[0].Seq >= evs[0].Seq })
	r.known.commits = append(r.known.commits, evs)
}

// take returns the events of a commit if they are known, or nil.
func (k *known) take(commit *journal.Commit) (evs []events.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.commits) > 0 && k.commits[0][0].Seq <= commit.First {
		evs, k.commits[0] = k.commits[0], nil
		k.commits = k.commits[1:]
	}
	if evs == nil || evs[len(evs)-1].Seq != commit.End.Seq {
		return nil
	}
	// Another leader may have written events of the same numbers, but not of the same ids.
	for line := range commit.Lines() {
		if bytes.Contains(line, []byte(evs[0].ID.String())) {
			return evs
		}
		break
	}
	return nil
}
