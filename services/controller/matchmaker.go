package controller

import (
	"log/slog"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	// startsPerPass bounds a pass, so that commands are not kept waiting.
	startsPerPass = 2000
	// dedicatedPatience is how long a silent dedicated scheduler is waited for.
	dedicatedPatience = 3 * time.Second
	// secondLook is when to plan again while resources wait for the dedicated
	// scheduler, whose plan of a moment later may have come out otherwise.
	secondLook = 100 * time.Millisecond
)

// matchmaker carries out the serial part of the plan.
type matchmaker struct {
	planner *policy.Planner
	log     *slog.Logger
	// The last plan holds until the state moves on from planned, or until again.
	planned events.Seq
	again   time.Time
	// gangs says whether it left room for gangs.
	gangs     bool
	dedicated time.Time
}

// newMatchmaker gives the dedicated scheduler time to find the new leader.
func newMatchmaker(now time.Time, log *slog.Logger) matchmaker {
	return matchmaker{planner: policy.NewPlanner(), log: log, dedicated: now}
}

func (m *matchmaker) heardDedicated(now time.Time) { m.dedicated = now }

// run plans if anything calls for it, and returns when to call it again, or zero.
func (m *matchmaker) run(tx *rules.Tx, now time.Time) time.Time {
	gangs := now.Sub(m.dedicated) < dedicatedPatience
	if tx.State.Seq == m.planned && gangs == m.gangs && (m.again.IsZero() || now.Before(m.again)) {
		return m.again
	}
	plan := m.planner.Plan(tx.State, tx.Now(), policy.Options{Gangs: gangs, MaxStarts: startsPerPass})
	m.gangs, m.again = gangs, plan.Wake
	queued := len(plan.Serial.Starts)
	if err := tx.Propose(events.ActorMatchmaker, &plan.Serial); err != nil {
		m.log.Error("the matchmaker's own plan was refused", "error", err)
		m.soon(now.Add(time.Second))
	} else if plan.More && (queued > 0 || plan.Gangs.Empty()) {
		m.soon(now)
	}
	if !plan.Gangs.Empty() {
		m.soon(now.Add(secondLook))
	}
	m.soon(tx.ReleaseUnused())
	m.planned = tx.State.Seq
	// A start that rules took back, or a preemption, has freed what the plan counted as taken.
	if len(plan.Serial.Preempt) > 0 || tookBack(tx, plan.Serial.Starts) {
		m.soon(now)
	}
	return m.again
}

func tookBack(tx *rules.Tx, starts []rules.Start) bool {
	for _, start := range starts {
		if tx.State.Job(start.Job).Attempt == nil {
			return true
		}
	}
	return false
}

func (m *matchmaker) soon(at time.Time) {
	if !at.IsZero() && (m.again.IsZero() || at.Before(m.again)) {
		m.again = at
	}
}
