package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// Change is what differs in a replay from the pool as it was.
type Change struct {
	// Config, if set, changes each configuration that the pool had.
	Config func(events.PoolConfig) events.PoolConfig
	// Hosts says how many more to add that are like each of some.
	Hosts map[events.HostName]int
}

// Comparison is a replay's figures, beside what really happened.
type Comparison struct {
	Figures
	Recorded Figures `json:"recorded"`
	// Unstarted counts the jobs that really started, and that the replay never does.
	Unstarted int        `json:"unstarted"`
	From      time.Time  `json:"from"`
	Until     time.Time  `json:"until"`
	Users     []Compared `json:"users"`
	Limits    []Compared `json:"limits"`
}

// Compared is one user or limit.
type Compared struct {
	Name string `json:"name"`
	Use
	Recorded Use `json:"recorded"`
}

// Jobs counts those that were submitted.
func (h *History) Jobs() int { return h.recorded.submitted }

// Replay runs the history through the scheduler, and uses it up. progress is told now and then how many jobs have finished.
func (h *History) Replay(ctx context.Context, change Change, progress func(finished int)) (*Comparison, error) {
	if err := cmp.Or(h.finish(), h.checkHosts(change.Hosts)); err != nil {
		return nil, err
	}
	r := newRerun(h, change)
	for steps := 0; ; steps++ {
		if steps%1024 == 0 {
			counts := r.State.Counts()
			progress(counts.Completed + counts.Removed)
		}
		more, err := r.step()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if !more {
			break
		}
	}
	return &Comparison{
		Figures: r.ledger.figures(h.ended), Recorded: h.recorded.figures(h.ended), Unstarted: h.recorded.jobs - r.ledger.jobs, From: h.began, Until: h.ended,
		Users: compare(r.ledger.users, h.recorded.users), Limits: compare(r.ledger.limits, h.recorded.limits),
	}, nil
}

func (h *History) checkHosts(more map[events.HostName]int) error {
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if h.recorded.hosts[name] == nil {
			return fmt.Errorf("it has no host %q; its hosts are %.200s", name, fmt.Sprint(slices.Sorted(maps.Keys(h.recorded.hosts))))
		}
	}
	return nil
}

func compare[K ~string](replayed, recorded map[K]*Use) []Compared {
	all := []Compared{}
	names := slices.AppendSeq(slices.Collect(maps.Keys(replayed)), maps.Keys(recorded))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all = append(all, Compared{string(name), *useOf(replayed, name), *useOf(recorded, name)})
	}
	return all
}
