package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/when"
)

// Query says what a usage report covers.
type Query struct {
	// Since and Until are the log's first event and Now by default.
	Since, Until time.Time
	// Now is up to when running jobs are counted. The default is the log's last event.
	Now    time.Time
	Period api.Period
	// Zone is where periods start at midnight.
	Zone *time.Location
	// By is the user alone by default.
	By []api.UsageKey
}

// SetSpan reads Since and Until as people type them, in the query's Zone. An
// error starts with the name of the one at fault.
func (q *Query) SetSpan(since, until string, now time.Time) (err error) {
	if q.Since, err = readTime(since, now, q.Zone); err != nil {
		return fmt.Errorf("since: %w", err)
	}
	if q.Until, err = readTime(until, now, q.Zone); err != nil {
		return fmt.Errorf("until: %w", err)
	}
	if until != "" && !q.Since.Before(q.Until) {
		return errors.New("until: it must be later than since")
	}
	return nil
}

func readTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	point, err := when.Parse(text, now, zone)
	if err != nil || !point.IsTime() {
		return time.Time{}, fmt.Errorf(`%.80q is not a time; use "2026-12-01", "2026-12-24 14:05", "7d ago" or RFC 3339`, text)
	}
	return point.Time, nil
}

// Usage adds up a log, which must verify up to the end of the report.
func Usage(log Log, q Query) (*api.UsageReport, error) {
	checker, m, enough := NewChecker(), newMeter(q), errors.New("enough")
	checker.meter = m
	err := log(func(commit *journal.Commit) error {
		if commit.First == 1 && q.Since.IsZero() {
			evs, err := commit.Events()
			if err != nil {
				return err
			}
			m.Since = evs[0].Time
		}
		if !q.Until.IsZero() && checker.now.After(q.Until) {
			return enough
		}
		return checker.checkCommit(commit)
	})
	if err != nil && !errors.Is(err, enough) {
		return nil, err
	}
	end := latest(q.Now, checker.now)
	if !q.Until.IsZero() && q.Until.Before(end) {
		end = q.Until
	}
	return m.report(end), nil
}

func (m *meter) report(end time.Time) *api.UsageReport {
	m.close(end)
	report := &api.UsageReport{Since: m.Since.UTC(), Until: end.UTC(), Accounts: []api.AccountUsage{}, Limits: []api.LimitUsage{}}
	for _, row := range m.accounts {
		report.Accounts = append(report.Accounts, *row)
	}
	for _, row := range m.pool {
		report.Limits = append(report.Limits, *row)
	}
	slices.SortFunc(report.Accounts, func(a, b api.AccountUsage) int {
		return cmp.Or(a.Period.Compare(b.Period), cmp.Compare(a.Group, b.Group), cmp.Compare(a.User, b.User))
	})
	slices.SortFunc(report.Limits, func(a, b api.LimitUsage) int {
		return cmp.Or(a.Period.Compare(b.Period), cmp.Compare(a.Name, b.Name))
	})
	return report
}
