package crontab

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
)

func specOf(line string) *events.JobSpec {
	p := strings.Split(line, "|")
	return &events.JobSpec{CronMinute: p[0], CronHour: p[1], CronDayOfMonth: p[2], CronMonth: p[3], CronDayOfWeek: p[4]}
}

func TestNext(t *testing.T) {
	t.Parallel()
	const layout = "2006-01-02T15:04Z07:00"
	for _, test := range []struct{ name, line, zone, from, want string }{
		{"an empty part is any", "5||||", "", "2026-01-05T10:05Z", "2026-01-05T11:05Z 2026-01-05T12:05Z"},
		{"lists, ranges and steps", "10-20/10, 45|9|||", "", "2026-01-05T09:00Z", "2026-01-05T09:10Z 2026-01-05T09:20Z 2026-01-05T09:45Z 2026-01-06T09:10Z"},
		{"7 is Sunday", "0|0|||6-7", "", "2026-01-05T00:00Z", "2026-01-10T00:00Z 2026-01-11T00:00Z 2026-01-17T00:00Z"},
		{"names", "0|0||Feb|mon,7", "", "2026-01-05T00:00Z", "2026-02-01T00:00Z 2026-02-02T00:00Z"},
		{"either day counts", "0|0|13||5", "", "2026-01-05T00:00Z", "2026-01-09T00:00Z 2026-01-13T00:00Z 2026-01-16T00:00Z"},
		{"a leap day", "0|0|29|2|", "", "2026-01-05T00:00Z", "2028-02-29T00:00Z 2032-02-29T00:00Z"},
		{"a skipped time", "15,30|2|||", "Europe/Paris", "2026-03-28T02:15+01:00", "2026-03-28T02:30+01:00 2026-03-29T03:00+02:00 2026-03-30T02:15+02:00"},
		{"a time that comes twice", "30|2|||", "Europe/Paris", "2026-10-24T12:00+02:00", "2026-10-25T02:30+02:00 2026-10-26T02:30+01:00"},
		{"from within its second coming", "30|2|||", "Europe/Paris", "2026-10-25T02:10+01:00", "2026-10-26T02:30+01:00"},
		{"west of Greenwich", "30|1|||", "America/New_York", "2026-10-31T12:00-04:00", "2026-11-01T01:30-04:00 2026-11-02T01:30-05:00"},
		{"a skipped midnight", "0|0|||", "America/Santiago", "2026-09-05T12:00-04:00", "2026-09-06T01:00-03:00 2026-09-07T00:00-03:00"},
		{"hourly in autumn", "30||||", "Europe/Paris", "2026-10-25T02:00+02:00", "2026-10-25T02:30+02:00 2026-10-25T02:30+01:00 2026-10-25T03:30+01:00"},
		{"hourly in spring", "30||||", "Europe/Paris", "2026-03-29T01:00+01:00", "2026-03-29T01:30+01:00 2026-03-29T03:30+02:00"},
	} {
		schedule, fault := Parse(specOf(test.line))
		if fault != nil {
			t.Fatal(fault)
		}
		zone, err := Zone(test.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, err := time.Parse(layout, test.from)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		want := strings.Fields(test.want)
		for range want {
			at = schedule.Next(at, zone)
			got = append(got, at.In(zone).Format(layout))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %s, want %s", test.name, got, want)
		}
	}
}

func TestADailyJobIsDueOnceOnEachDay(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Europe/Paris", "America/Santiago", "America/New_York", "Australia/Lord_Howe", "Pacific/Chatham", "Africa/Cairo"} {
		zone, err := Zone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, hour := range []string{"0", "1", "2", "3", "23"} {
			schedule, _ := Parse(specOf("15|" + hour + "|||"))
			at := time.Date(2040, time.January, 1, 0, 0, 0, 0, zone)
			for day := 1; day <= 366; day++ {
				if at = schedule.Next(at, zone); at.In(zone).YearDay() != day {
					t.Fatalf("%s:15 on day %d in %s is due at %v", hour, day, name, at.In(zone))
				}
			}
		}
	}
}

func TestBadSchedules(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]Part{
		"60||||": Minute, ",||||": Minute, "1 2||||": Minute, "TZ=UTC||||": Minute, "*/0||||": Minute, "|5-1|||": Hour,
		"||0||": DayOfMonth, "||30|2|": DayOfMonth, "|||13|": Month, "||||8": DayOfWeek, "||||5-9": DayOfWeek,
	} {
		if _, fault := Parse(specOf(line)); fault == nil || fault.Part != want {
			t.Errorf("%s gives %v, want a fault of %s", line, fault, want)
		}
	}
}
