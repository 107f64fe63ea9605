package projection

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// Meter gives what a run had consumed at a recent time. Its figures are not in
// the log, so they never enter a State.
type Meter func(host events.HostName, run events.Seq) (usage events.Usage, at time.Time, ok bool)

// Live is what an attempt that is under way had consumed at some time.
type Live struct {
	events.Usage
	At time.Time
}

// Measured returns a copy of the job's record, with the figures of its attempt
// if the meter has them for every node. The meter may be nil.
func (j *Job) Measured(meter Meter) Record {
	record, a := j.Record, j.Attempt
	if meter == nil || a == nil || a.Live == 0 || a.StartedAt.IsZero() {
		return record
	}
	live := Live{Usage: a.Usage}
	for i := range a.Nodes {
		c := a.Nodes[i].Claim
		if c == nil {
			continue
		}
		usage, at, ok := meter(c.Host.Name, c.Run)
		if !ok {
			return record
		}
		if live.Usage = live.Plus(usage); live.At.IsZero() || at.Before(live.At) {
			live.At = at
		}
	}
	record.revise().Live = new(live)
	return record
}
