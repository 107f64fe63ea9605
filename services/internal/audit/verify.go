package audit

import (
	"errors"
	"fmt"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
)

// Log calls each for the commits of a log whose chain it has checked, from the first.
type Log func(each func(*journal.Commit) error) error

// Verdict is what [Verify] found.
type Verdict struct {
	OK bool `json:"ok"`
	// Events and Head are those of the commits that passed.
	Events events.Seq    `json:"events"`
	Head   events.Digest `json:"head"`
	// Seq is the first bad event.
	Seq     events.Seq `json:"seq,omitempty"`
	Problem string     `json:"problem,omitempty"`
	// NotedAt is the event at which the log had the head that was asked for.
	NotedAt events.Seq `json:"noted_head_at,omitempty"`
}

// Verify checks a log's chain and invariants, and that it has had the head
// noted, unless that is empty. An error means that the log could not be read
// to a verdict.
func Verify(log Log, noted events.Digest) (Verdict, error) {
	var v Verdict
	checker := NewChecker()
	err := log(func(commit *journal.Commit) error {
		if err := checker.checkCommit(commit); err != nil {
			return err
		}
		if v.Events, v.Head = commit.End.Seq, commit.End.Hash; v.Head == noted {
			v.NotedAt = v.Events
		}
		return nil
	})
	if damage, ok := errors.AsType[*journal.DamageError](err); ok {
		v.Seq, v.Problem = damage.Seq, damage.Problem
	} else if violation, ok := errors.AsType[*Violation](err); ok {
		v.Seq, v.Problem = violation.Seq, violation.Problem
	} else if err != nil {
		return v, err
	} else if noted != "" && v.NotedAt == 0 {
		v.Seq, v.Problem = v.Events+1, fmt.Sprintf("the log ends without having had the head %s: it was cut short or rewritten", noted)
	}
	v.OK = v.Problem == ""
	return v, nil
}

func (c *Checker) checkCommit(commit *journal.Commit) error {
	evs, err := commit.Events()
	if err != nil {
		return err
	}
	for i := range evs {
		if err := c.Check(&evs[i]); err != nil {
			return err
		}
	}
	return c.EndCommit()
}
