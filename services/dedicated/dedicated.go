// Package dedicated is the dedicated scheduler: it places gangs.
//
// It reads a replica of the log, runs the same planner as the controller, and
// proposes the part of the plan that is about parallel jobs: starts,
// reservations and preemptions. The controller takes a proposal whole or not at
// all, so one that is stale does no harm. While this service is down, serial
// jobs go on.
package dedicated

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	office = "dedicated"
	// attendEvery is how often the controller is told that gangs will be placed.
	attendEvery = time.Second
	// secondLook is when to plan again after a failure, or while resources wait
	// for the controller, whose plan may have come out otherwise.
	secondLook = 100 * time.Millisecond
	// startsPerPass bounds a pass, which holds the replica's lock.
	startsPerPass = 2000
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

// Run places gangs whenever it is elected to, until ctx ends.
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
		for s := (scheduler{Config: config}); ctx.Err() == nil; {
			changed := config.Replica.Changed()
			wait(ctx, changed, s.pass(ctx))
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

type scheduler struct {
	*Config
	planner *policy.Planner
}

// pass plans and proposes once. It returns when to do so again without an event, or zero.
func (s *scheduler) pass(ctx context.Context) time.Time {
	plan := s.plan()
	if !plan.Gangs.Empty() {
		s.propose(ctx, &plan.Gangs)
	}
	switch soon := time.Now().Add(secondLook); {
	case plan.More && plan.Serial.Empty() && plan.Gangs.Empty():
		return time.Now()
	case plan.Serial.Empty() && plan.Gangs.Empty() || !plan.Wake.IsZero() && plan.Wake.Before(soon):
		return plan.Wake
	default:
		return soon
	}
}

func (s *scheduler) plan() (plan policy.Plan) {
	s.Replica.View(func(state *projection.State) {
		if state.QueuedGangs == 0 {
			return
		}
		if s.planner == nil {
			s.planner = policy.NewPlanner()
		}
		now := time.Now().Round(0).UTC()
		if now.Before(state.Time) {
			now = state.Time
		}
		plan = s.planner.Plan(state, now, policy.Options{Gangs: true, MaxStarts: startsPerPass})
		plan.Gangs.Basis = state.Seq
	})
	return plan
}

// propose returns once the replica shows the outcome, so that the next plan starts from it.
func (s *scheduler) propose(ctx context.Context, proposal *rules.Proposal) {
	result, err := s.Bus.Do(ctx, &rules.Command{By: rules.Server(), Propose: proposal})
	if refusal, ok := errors.AsType[*rules.Error](err); ok {
		result.Seq = refusal.Seq
		s.Logger.Debug("a gang proposal was refused", "error", err)
	}
	// This fails only when the service stops.
	_ = s.Replica.Wait(ctx, result.Seq)
}
