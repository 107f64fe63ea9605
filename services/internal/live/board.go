// Package live keeps the latest figures that each host has measured, in memory
// and outside the log, and shares them among the pool's servers.
//
// Nothing here is durable or ordered. A figure that is lost is replaced within
// seconds, and one that is too old is not given out at all.
package live

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// usageLife and loadLife are how long figures count. Each outlasts two that are lost.
	usageLife = 30 * time.Second
	loadLife  = 100 * time.Second
	// drift is far more than any host's clock falls behind a server's.
	drift = 0.01
)

// Board is safe for concurrent use. A nil one takes and gives no figures.
type Board struct {
	now func() time.Time

	mu    sync.RWMutex
	hosts map[events.HostName]entry
	swept time.Time
	// unshared waits for the other servers, while sharing is set.
	unshared []posting
	sharing  bool
}

// posting is one host's figures, as they go between servers.
type posting struct {
	Host    events.HostName  `json:"host"`
	Session events.SessionID `json:"session"`
	hostapi.Figures
}

type entry struct {
	posting
	// taken is the posting's Clock on this server's.
	taken time.Time
}

// NewBoard returns an empty board.
func NewBoard() *Board { return &Board{now: time.Now, hosts: map[events.HostName]entry{}} }

// Post takes the figures that an agent has sent to this server, and keeps them.
func (b *Board) Post(host events.HostName, session events.SessionID, figures *hostapi.Figures) {
	if b == nil || figures == nil {
		return
	}
	slices.SortFunc(figures.Runs, func(a, b hostapi.RunUsage) int { return cmp.Compare(a.Run, b.Run) })
	p := posting{host, session, *figures}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.take(p) && b.sharing {
		b.unshared = append(b.unshared, p)
	}
}

// take dates figures by the host's clock and the quickest delivery so far, so
// that those which waited in a paused server or a proxy do not pass for new.
func (b *Board) take(p posting) bool {
	now := b.now()
	if now.Sub(b.swept) > loadLife {
		b.swept = now
		maps.DeleteFunc(b.hosts, func(_ events.HostName, e entry) bool { return now.Sub(e.taken) > 24*time.Hour })
	}
	taken := now
	if last, ok := b.hosts[p.Host]; ok && last.Session == p.Session {
		if p.Clock <= last.Clock {
			return false
		}
		if latest := last.taken.Add(((p.Clock - last.Clock) * (1 + drift)).Duration()); latest.Before(now) {
			taken = latest
		}
	}
	b.hosts[p.Host] = entry{p, taken}
	return true
}

func (b *Board) entry(host events.HostName) entry {
	if b == nil {
		return entry{}
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.hosts[host]
}

// Usage returns what a run had consumed at a recent time.
func (b *Board) Usage(host events.HostName, run events.Seq) (usage events.Usage, at time.Time, ok bool) {
	e := b.entry(host)
	i, ok := slices.BinarySearchFunc(e.Runs, hostapi.RunID(run), func(u hostapi.RunUsage, id hostapi.RunID) int { return cmp.Compare(u.Run, id) })
	if !ok {
		return usage, at, false
	}
	at = e.taken.Add(-max(e.Runs[i].Age, 0).Duration())
	return e.Runs[i].Usage, at, b.now().Sub(at) < usageLife
}

// Blocked returns the path that a run was waiting for at a recent time, or "".
func (b *Board) Blocked(host events.HostName, run events.Seq) string {
	e := b.entry(host)
	for _, blocked := range e.Blocked {
		if blocked.Run == hostapi.RunID(run) && b.now().Sub(e.taken) < usageLife {
			return blocked.Path
		}
	}
	return ""
}

// Load returns how busy a machine was at a recent time, or nil.
func (b *Board) Load(host events.HostName) *hostapi.Load {
	if e := b.entry(host); e.Host != "" && b.now().Sub(e.taken) < loadLife {
		return new(e.Load)
	}
	return nil
}
