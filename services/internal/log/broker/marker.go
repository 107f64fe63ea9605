package broker

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// A server on its own marks each message as it is acknowledged. A cluster's node
// acknowledges inside NATS, so it can only look, and does so often.
const (
	groupMarksEvery  = 100 * time.Millisecond
	streamMarksEvery = 500 * time.Millisecond
)

// marker is what a node remembers between its looks at NATS.
type marker struct {
	mu sync.Mutex
	// purges is how many requests are under way that delete files' chunks.
	purges int
	// files is the count at the last look.
	files natsdir.Mark
	// last is where each stream ended then.
	last map[string]uint64
}

func (n *node) keepMarks(ctx context.Context) {
	every := streamMarksEvery
	if n.dir.Clustered {
		every = groupMarksEvery
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for passed := time.Duration(0); ctx.Err() == nil; passed += every {
		n.mark(passed%streamMarksEvery == 0)
		if passed%time.Second == 0 {
			n.dir.Marks.Sync()
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// stored marks a message. A server on its own does so before anyone is told of it.
func (n *node) stored(stream string, seq uint64) {
	n.dir.Marks.Update(natsdir.StreamKey(stream), func(m *natsdir.Mark) { m.Last = max(m.Last, seq) })
}

// purging withdraws the count of the files' messages until done is called, since
// a purge may leave no trace of itself.
func (n *node) purging() (done func()) {
	n.marker.mu.Lock()
	defer n.marker.mu.Unlock()
	n.marker.purges++
	n.marker.files = natsdir.Mark{}
	var counted bool
	n.dir.Marks.Update(natsdir.StreamKey(store.FileStream), func(m *natsdir.Mark) { counted, m.Count = m.Count > 0, 0 })
	if counted {
		n.dir.Marks.Sync()
	}
	return func() {
		n.marker.mu.Lock()
		defer n.marker.mu.Unlock()
		n.marker.purges--
	}
}

// mark notes how much NATS holds.
func (n *node) mark(streamsToo bool) {
	n.marker.mu.Lock()
	defer n.marker.mu.Unlock()
	s := n.server.Load()
	if s == nil || !s.JetStreamEnabled() || n.healing.Load() {
		return
	}
	var groups map[string]server.RaftzGroup
	if n.dir.Clustered {
		groups = raftGroups(s)
		n.markGroups(groups)
	}
	if !streamsToo {
		return
	}
	for _, stream := range streams(s) {
		if stream.Name == store.LogStream || stream.Name == store.FileStream {
			n.markLast(&stream)
		}
		if stream.Name == store.FileStream {
			n.markCount(&stream.State, groups[stream.RaftGroup])
		}
	}
}

// markLast also notices that NATS has cut a stream short, as it does when it meets damage.
func (n *node) markLast(stream *server.StreamDetail) {
	if stream.State.LastSeq < n.marker.last[stream.Name] {
		offer(n.suspected, struct{}{})
	}
	n.marker.last[stream.Name] = stream.State.LastSeq
	n.stored(stream.Name, stream.State.LastSeq)
}

// markCount takes only a count that has stood still, as one in mid-change may be too high.
func (n *node) markCount(state *server.StreamState, group server.RaftzGroup) {
	now := natsdir.Mark{Count: state.Msgs, CountAt: state.LastSeq, CountIndex: group.PIndex}
	if n.marker.purges > 0 || group.Applied != group.PIndex || behind(&group) {
		now = natsdir.Mark{}
	} else if now == n.marker.files {
		n.dir.Marks.Update(natsdir.StreamKey(store.FileStream), func(m *natsdir.Mark) {
			m.Count, m.CountAt, m.CountIndex = now.Count, now.CountAt, now.CountIndex
		})
	}
	n.marker.files = now
}

func (n *node) markGroups(groups map[string]server.RaftzGroup) {
	for name, group := range groups {
		n.dir.Marks.Update(natsdir.GroupKey(name), func(m *natsdir.Mark) {
			// Entries that are not committed may rightly be dropped.
			m.Last, m.Behind = max(m.Last, min(group.Committed, group.PIndex)), behind(&group)
			if group.Term > m.Term {
				m.Term = max(m.Term, min(group.Term, n.dir.Term(name)))
			}
		})
		for _, id := range append(slices.Collect(maps.Keys(group.Peers)), group.ID) {
			n.dir.Marks.Update(natsdir.PeerKey(id), func(*natsdir.Mark) {})
		}
	}
	for _, name := range n.dir.Marks.Groups() {
		if _, runs := groups[name]; !runs && !n.dir.HasGroup(name) {
			n.dir.Marks.Forget(natsdir.GroupKey(name)) // NATS has deleted it.
		}
	}
}

// behind reports whether a group's stream has yet to reach the group's snapshot.
func behind(group *server.RaftzGroup) bool {
	return group.Paused || group.CatchingUp || group.Applied+1 < group.WAL.FirstSeq
}

func raftGroups(s *server.Server) map[string]server.RaftzGroup {
	groups := map[string]server.RaftzGroup{}
	for _, account := range []string{server.DEFAULT_SYSTEM_ACCOUNT, server.DEFAULT_GLOBAL_ACCOUNT} {
		if status := s.Raftz(&server.RaftzOptions{AccountFilter: account}); status != nil {
			maps.Copy(groups, (*status)[account])
		}
	}
	maps.DeleteFunc(groups, func(name string, _ server.RaftzGroup) bool { return !natsdir.IsKept(name) })
	return groups
}

func streams(s *server.Server) []server.StreamDetail {
	account, err := s.JszAccount(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true, RaftGroups: true})
	if err != nil {
		return nil
	}
	return account.Streams
}
