package events

import "time"

// JobScheduled gives idle jobs with a cron schedule the time of their next run.
type JobScheduled struct {
	JobRange
	At time.Time `json:"at"`
}

// Type implements [Data].
func (*JobScheduled) Type() Type { return TypeJobScheduled }

func (e *JobScheduled) sentence() string { return "due at " + moment(e.At) }

// Cron returns the five parts of the job's schedule, in the order of a crontab. Each may be empty.
func (s *JobSpec) Cron() [5]string {
	return [5]string{s.CronMinute, s.CronHour, s.CronDayOfMonth, s.CronMonth, s.CronDayOfWeek}
}

// HasCron reports whether the job runs by a schedule.
func (s *JobSpec) HasCron() bool { return s.Cron() != [5]string{} }

// ChangesCron reports whether the edit may change when a job with a schedule is due.
func (e *JobEdit) ChangesCron() bool {
	return [6]*string{e.CronMinute, e.CronHour, e.CronDayOfMonth, e.CronMonth, e.CronDayOfWeek, e.CronTimeZone} != [6]*string{} || e.NotBefore != nil
}
