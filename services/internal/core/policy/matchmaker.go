package policy

import (
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	// startsPerPass bounds a pass, so that commands are not kept waiting.
	startsPerPass = 2000
	// dedicatedPatience is how long a silent dedicated scheduler is waited for.
	dedicatedPatience = 3 * time.Second
)

// Matchmaker decides whose turn it is, for the controller and the simulator: it
// plans when something calls for it, and has the rules carry the plan out. While
// no dedicated scheduler answers, it plans as if no gang were queued.
type Matchmaker struct {
	planner *Planner
	// The last plan stands until the state moves on from planned, or until again.
	planned events.Seq
	again   time.Time
	// gangs says whether it gave gangs their turns.
	gangs bool
	// heard is the dedicated scheduler's last sign of life.
	began, heard time.Time
}

// NewMatchmaker gives the dedicated scheduler time to find the new leader.
func NewMatchmaker(now time.Time) *Matchmaker {
	return &Matchmaker{planner: NewPlanner(), began: now, heard: now}
}

// HeardDedicated notes the dedicated scheduler's sign of life.
func (m *Matchmaker) HeardDedicated(now time.Time) { m.heard = now }

// Deadline returns when it gives up waiting for allocations, or zero if it waits for none.
func (m *Matchmaker) Deadline(s *projection.State) time.Time {
	if len(s.Turns()) == 0 {
		return time.Time{}
	}
	// A former leader's turn may have run out while nobody could take its answer.
	return earliest(m.heard.Add(dedicatedPatience), latest(s.Turns()[0].Expires, m.began.Add(dedicatedPatience)))
}

// Run plans if anything calls for it. It returns when to plan again though no
// event has come, or zero. An error is a fault in the planner, and changes nothing.
func (m *Matchmaker) Run(tx *rules.Tx, now time.Time) (again time.Time, err error) {
	// A window that is due comes before any start.
	window := tx.FollowWindows()
	if deadline := m.Deadline(tx.State); !deadline.IsZero() && !now.Before(deadline) {
		m.heard = time.Time{}
		tx.WithdrawTurns()
	}
	gangs := now.Before(m.heard.Add(dedicatedPatience))
	if tx.State.Seq == m.planned && gangs == m.gangs && (m.again.IsZero() || now.Before(m.again)) {
		return m.again, nil
	}
	plan := m.planner.Plan(tx.State, tx.Now(), Options{Gangs: gangs, MaxStarts: startsPerPass})
	seen := tx.State.Seq
	if err = tx.Propose(&plan.Proposal); err != nil {
		again, err = now.Add(time.Second), fmt.Errorf("the rules refused the matchmaker's plan: %w", err)
	} else if plan.More || len(plan.Preempt) > 0 || tookBack(tx.State, plan.Starts) {
		again = now
	}
	m.again = earliest(earliest(again, window), earliest(plan.Wake, tx.ReleaseUnused()))
	m.gangs, m.planned = gangs, tx.State.Seq
	if len(plan.Reserve)+len(plan.Unreserve) > 0 && err == nil {
		// The log's reservations count in the order, so the next plan may differ though nothing else does.
		m.planned = seen
	}
	return m.again, err
}

// tookBack reports whether the rules undid a start, and so freed what the plan counted as taken.
func tookBack(s *projection.State, starts []rules.Start) bool {
	return slices.ContainsFunc(starts, func(start rules.Start) bool {
		j := s.Job(start.Job)
		return j.Attempt == nil && j.Turn() == nil
	})
}

// earliest takes zero for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
