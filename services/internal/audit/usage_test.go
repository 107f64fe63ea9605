package audit

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// night starts at 22:00. Alice runs 2 CPUs and a GPU from 23:00 to 02:00. Bob
// holds one licence from 23:30, and both from 01:00 to 01:30.
const night = pool + `
	+1h
	slot.matched 1.0/1 "slot":1,"nodes":1,"resources":{"cpus":2,"gpus":1}
	run 1.0/1
	+30m
	slot.matched 2.0/2` + licensed + `
	run 2.0/2
	+90m
	slot.matched 2.1/3` + licensed + `
	run 2.1/3
	+30m
	claim.deactivated 2.1/3
	job.completed "job":"2.1","exit_code":1
	+30m
	claim.deactivated 1.0/1
	job.completed "job":"1.0"
`

func TestUsage(t *testing.T) {
	t.Parallel()
	log, _ := stored(t, night)
	hour := func(n int) time.Time { return dawn.Add(time.Duration(n) * time.Hour) }
	lic := func(hours float64, peak events.Amount) map[events.LimitName]api.LimitShare {
		return map[events.LimitName]api.LimitShare{"lic": {Hours: hours, Peak: peak}}
	}
	pooled := func(period time.Time, hours float64, peak events.Amount, atLimit events.Seconds) api.LimitUsage {
		return api.LimitUsage{Period: period, Name: "lic", LimitShare: lic(hours, peak)["lic"], Limit: new(events.Amount(2)), AtLimit: atLimit}
	}
	for name, c := range map[string]struct {
		query Query
		want  api.UsageReport
	}{
		"all of it": {Query{}, api.UsageReport{Since: dawn, Until: hour(4), Accounts: []api.AccountUsage{
			{Period: dawn, User: "alice", CoreHours: 6, GPUHours: 3, Starts: 1, Completed: 1, MeanWait: 3600, MaxWait: 3600},
			{Period: dawn, User: "bob", CoreHours: 3, Starts: 2, Completed: 1, Failed: 1, MeanWait: 8100, MaxWait: 10800, Limits: lic(3, 2)},
		}, Limits: []api.LimitUsage{pooled(dawn, 3, 2, 1800)}}},
		"days, with a job that runs on": {Query{Period: api.PeriodDay, By: []api.UsageKey{api.ByGroup}, Now: hour(5)},
			api.UsageReport{Since: dawn, Until: hour(5), Accounts: []api.AccountUsage{
				{Period: hour(-22), CoreHours: 2, GPUHours: 1, Starts: 1, MeanWait: 3600, MaxWait: 3600},
				{Period: hour(-22), Group: "lab", CoreHours: 0.5, Starts: 1, MeanWait: 5400, MaxWait: 5400, Limits: lic(0.5, 1)},
				{Period: hour(2), CoreHours: 4, GPUHours: 2, Completed: 1},
				{Period: hour(2), Group: "lab", CoreHours: 3.5, Starts: 1, Completed: 1, Failed: 1, MeanWait: 10800, MaxWait: 10800, Limits: lic(3.5, 2)},
			}, Limits: []api.LimitUsage{pooled(hour(-22), 0.5, 1, 0), pooled(hour(2), 3.5, 2, 1800)}}},
		"an hour without events": {Query{Since: hour(2), Until: hour(3)}, api.UsageReport{Since: hour(2), Until: hour(3), Accounts: []api.AccountUsage{
			{Period: hour(2), User: "alice", CoreHours: 2, GPUHours: 1},
			{Period: hour(2), User: "bob", CoreHours: 1, Limits: lic(1, 1)},
		}, Limits: []api.LimitUsage{pooled(hour(2), 1, 1, 0)}}},
	} {
		got, err := Usage(log, c.query)
		check(t, err)
		if diff := cmp.Diff(&c.want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestPeriodsFollowTheLocalClock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		zone   string
		period api.Period
		from   string
		hours  []float64
	}{
		{"Europe/Paris", api.PeriodDay, "2026-03-28T22:00:00Z", []float64{1, 23, 2}},
		{"America/Santiago", api.PeriodDay, "2026-09-06T03:00:00Z", []float64{1, 23, 2}},
		{"Europe/Paris", api.PeriodHour, "2026-10-25T00:30:00Z", []float64{0.5, 1, 1}},
		{"Asia/Kolkata", api.PeriodHour, "2026-03-28T22:00:00Z", []float64{0.5, 1}},
		{"UTC", api.PeriodWeek, "2026-03-29T23:00:00Z", []float64{1, 168, 1}},
		{"UTC", api.PeriodMonth, "2026-12-31T23:00:00Z", []float64{1, 744, 1}},
	} {
		zone, err := time.LoadLocation(c.zone)
		check(t, err)
		from, err := time.Parse(time.RFC3339, c.from)
		check(t, err)
		to := from
		for _, hours := range c.hours {
			to = to.Add(time.Duration(hours * float64(time.Hour)))
		}
		var got []float64
		for _, length := range (&Query{Zone: zone, Period: c.period}).split(from, to) {
			got = append(got, length.Hours())
		}
		if !slices.Equal(got, c.hours) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
