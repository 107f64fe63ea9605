// Package rules says what is allowed: it turns a command, or the passing of
// time, into events, or refuses it.
//
// It is pure: the state and the time are given, and nothing else is read. A
// command is checked whole before its first event, so a refusal changes nothing.
package rules

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Tx decides against a state, and applies each event to it at once, so that the
// next decision sees the last. The state is thus ahead of the log until Events
// are stored.
type Tx struct {
	State *projection.State
	// Events lack only their ids.
	Events []events.Event
	// Meter, if set, gives periodic expressions the figures of running jobs.
	Meter projection.Meter

	now    time.Time
	trials trials
}

// SetTime gives the time of the decisions that follow. It never goes back.
func (tx *Tx) SetTime(now time.Time) {
	tx.now = now.Round(0).UTC()
	if tx.now.Before(tx.State.Time) {
		tx.now = tx.State.Time
	}
}

// Now returns the time that events are given.
func (tx *Tx) Now() time.Time { return tx.now }

// Take returns the events so far, and forgets them.
func (tx *Tx) Take() []events.Event {
	taken := tx.Events
	tx.Events = nil
	return taken
}

// Elect opens a controller's term.
func (tx *Tx) Elect(name string) {
	tx.emit(events.ActorController, &events.ControllerElected{Name: name})
}

func (tx *Tx) emit(actor events.Actor, data events.Data) {
	tx.Events = append(tx.Events, events.Event{Seq: tx.State.Seq + 1, Time: tx.now, Type: data.Type(), Actor: actor, Data: data})
	if err := tx.State.Apply(&tx.Events[len(tx.Events)-1]); err != nil {
		// Storing this event would make the log unreadable.
		panic(fmt.Sprintf("rules decided on an impossible event: %v", err))
	}
}

// holdFaulty holds the jobs that the last events left unable to be queued.
func (tx *Tx) holdFaulty() {
	for jobs, hold := tx.State.Faulty(); jobs.Count > 0; jobs, hold = tx.State.Faulty() {
		hold.Reason = clip(hold.Reason)
		tx.emit(events.ActorController, &events.JobHeld{JobRange: jobs, Hold: hold})
	}
}
