// Package dedicated is the dedicated scheduler: it says which slots each gang gets.
//
// It follows a replica of the log. Whenever the controller has given gangs their
// turns, it answers with an allocation for each. An answer that comes late or
// again does no harm. While this service is down, serial jobs go on.
package dedicated

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/roost-sched/roost/services/internal/core/allocation"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// office is named for the exchange. While servers are being upgraded, each
	// release then elects one of its own, and either controller is understood.
	office = "allocation"
	// attendEvery is how often the controller is told that turns will be answered.
	attendEvery = time.Second
)

// Config is what a dedicated scheduler runs on.
type Config struct {
	// Name tells this server from the others.
	Name    string
	Journal *store.Store
	Replica *replica.Replica
	Bus     *bus.Client
	Logger  *slog.Logger
}

// Run answers turns whenever it is elected to, until ctx ends.
func Run(ctx context.Context, config Config) error {
	for ctx.Err() == nil {
		term, err := config.Journal.Campaign(ctx, office, config.Name)
		if err != nil {
			if ctx.Err() == nil {
				config.Logger.Warn("the dedicated scheduler cannot stand for election", "error", err)
			}
			wait(ctx, nil, time.Now().Add(attendEvery))
			continue
		}
		serveTerm(ctx, &config, term)
	}
	return nil
}

func serveTerm(ctx context.Context, config *Config, term *store.Term) {
	defer term.Resign()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		for ; ctx.Err() == nil; wait(ctx, nil, time.Now().Add(attendEvery)) {
			// Without a leader there is nobody to tell, and the next one is told in time.
			_ = config.Bus.Attend(ctx)
		}
	})
	running.Go(func() {
		for ctx.Err() == nil {
			changed := config.Replica.Changed()
			wait(ctx, changed, allocate(ctx, config))
		}
	})
	select {
	case <-term.Done():
	case <-ctx.Done():
	}
}

// wait returns when ctx ends, changed is closed, or the time comes, unless it is zero.
func wait(ctx context.Context, changed <-chan struct{}, until time.Time) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		alarm = time.After(time.Until(until))
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-alarm:
	}
}

// allocate answers the turns that the replica has, and returns once it shows the
// outcome. It returns when to try again without an event, or zero.
func allocate(ctx context.Context, config *Config) time.Time {
	// It changes no state, so a fault here costs only the gangs' turns.
	defer func() {
		if cause := recover(); cause != nil {
			config.Logger.Error("a fault in Roost; please report it", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	var allocations []rules.Allocation
	config.Replica.View(func(state *projection.State) { allocations = allocation.Answer(state, time.Now()) })
	if len(allocations) == 0 {
		return time.Time{}
	}
	result, err := config.Bus.Do(ctx, &rules.Command{By: rules.Server(), Allocate: allocations})
	if err != nil {
		config.Logger.Debug("the gangs' allocations were not taken", "error", err)
		return time.Now().Add(attendEvery)
	}
	// This fails only when the service stops.
	_ = config.Replica.Wait(ctx, result.Seq)
	return time.Time{}
}
