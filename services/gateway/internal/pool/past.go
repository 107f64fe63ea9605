package pool

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// A past state is as large as the present one, so few are kept, and not for long.
	keptStates = 4
	keptSize   = 1 << 20
	keptFor    = 2 * time.Minute
)

// past keeps the states that were asked for lately: the pages of a list, and
// the views of a dashboard, all want the same one.
type past struct {
	journal *store.Store
	// building admits one replay at a time, which leaves the other cores to the scheduler.
	building chan struct{}

	mu sync.Mutex
	// states has the most lately used last.
	states []*projection.State
	idle   *time.Timer
}

func newPast(j *store.Store) *past {
	return &past{journal: j, building: make(chan struct{}, 1)}
}

// state returns the state after an event. It is shared, and only for reading.
func (p *past) state(ctx context.Context, seq events.Seq) (*projection.State, error) {
	if state := p.find(seq); state != nil {
		return state, nil
	}
	select {
	case p.building <- struct{}{}:
		defer func() { <-p.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if state := p.find(seq); state != nil {
		return state, nil
	}
	state, err := replica.At(ctx, p.journal, seq)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	size := state.Size()
	for _, kept := range p.states {
		size += kept.Size()
	}
	for len(p.states) >= keptStates || len(p.states) > 0 && size > keptSize {
		size -= p.states[0].Size()
		p.states = slices.Delete(p.states, 0, 1)
	}
	p.use(state)
	return state, nil
}

func (p *past) find(seq events.Seq) *projection.State {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.states, func(s *projection.State) bool { return s.Seq == seq })
	if at < 0 {
		return nil
	}
	state := p.states[at]
	p.states = slices.Delete(p.states, at, at+1)
	p.use(state)
	return state
}

func (p *past) use(state *projection.State) {
	p.states = append(p.states, state)
	if p.idle == nil {
		p.idle = time.AfterFunc(keptFor, p.forget)
	}
	p.idle.Reset(keptFor)
}

func (p *past) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.states = nil; p.idle != nil {
		p.idle.Stop()
	}
}
