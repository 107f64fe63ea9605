package audit

import (
	"iter"
	"time"

	"github.com/roost-sched/roost/api"
)

// periodOf returns the period that t is in. The whole report has no end.
func (q *Query) periodOf(t time.Time) (start, end time.Time) {
	t = t.In(q.Zone)
	year, month, day := t.Date()
	midnight := func(month time.Month, day int) time.Time {
		// Where clocks skip midnight, Date gives the hour before it.
		t := time.Date(year, month, day, 0, 0, 0, 0, q.Zone)
		if t.Hour() == 23 {
			return t.Add(time.Hour)
		}
		return t
	}
	switch q.Period {
	case api.PeriodHour:
		_, offset := t.Zone()
		shift := time.Duration(offset) * time.Second
		start = t.Add(shift).Truncate(time.Hour).Add(-shift)
		return start, start.Add(time.Hour)
	case api.PeriodDay:
		return midnight(month, day), midnight(month, day+1)
	case api.PeriodWeek:
		monday := day - (int(t.Weekday())+6)%7
		return midnight(month, monday), midnight(month, monday+7)
	case api.PeriodMonth:
		return midnight(month, 1), midnight(month+1, 1)
	default:
		return q.Since, time.Time{}
	}
}

// covers reports whether an instant is in the report.
func (q *Query) covers(t time.Time) bool {
	return !t.Before(q.Since) && (q.Until.IsZero() || t.Before(q.Until))
}

// split yields the start of each period that a stretch of time has a part of
// in the report, and that part's length. A stretch of no length has one too.
func (q *Query) split(from, to time.Time) iter.Seq2[time.Time, time.Duration] {
	return func(yield func(time.Time, time.Duration) bool) {
		instant := from.Equal(to)
		if from = latest(from, q.Since); !q.Until.IsZero() && q.Until.Before(to) {
			to = q.Until
		}
		for ; from.Before(to) || instant && from.Equal(to) && q.covers(from); instant = false {
			start, end := q.periodOf(from)
			if !end.After(from) || to.Before(end) {
				end = to
			}
			if !yield(start.UTC(), end.Sub(from)) {
				return
			}
			from = end
		}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
