package rules

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/crontab"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func checkCron(s *events.JobSpec) error {
	if !s.HasCron() {
		return nil
	}
	if _, fault := crontab.Parse(s); fault != nil {
		return invalid(fault.Part.String(), "%v", fault.Err)
	}
	return nil
}

func (v *validator) zone(name string) error {
	if name == "" || name == v.knownZone {
		return nil
	}
	if _, err := crontab.Zone(name); err != nil {
		return invalid("cron_time_zone", "%v", err)
	}
	v.knownZone = name
	return nil
}

// scheduleSome tells some jobs when they are first due, so that a large cluster of them keeps no command waiting.
func (tx *Tx) scheduleSome() {
	const atOnce = 200
	for range atOnce {
		j := tx.State.NextUnscheduled()
		if j == nil {
			return
		}
		tx.schedule(j, tx.now)
	}
}

// schedule gives idle jobs their first due time after a moment, but none that their window has already closed on.
func (tx *Tx) schedule(j *projection.Job, after time.Time) {
	spec := j.Spec.Get()
	if closed := tx.now.Add(-spec.DeferralWindow.Duration()); spec.DeferralWindow > 0 && closed.After(after) {
		after = closed
	}
	if spec.NotBefore.After(after) {
		after = spec.NotBefore.Add(-time.Nanosecond)
	}
	var at time.Time
	schedule, fault := crontab.Parse(spec)
	if zone, err := crontab.Zone(spec.CronTimeZone); err == nil && fault == nil {
		at = schedule.Next(after, zone)
	}
	if at.IsZero() {
		tx.holdJob(j, events.Hold{Code: events.HoldBadExpression, Reason: "its cron schedule is not due within five years, or this server does not know its cron_time_zone"})
		return
	}
	tx.emit(events.ActorController, &events.JobScheduled{JobRange: j.Range(), At: at})
}
