// Package crontab reads a job's cron schedule, and says when it is due.
package crontab

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The server's image has no zone files.

	"github.com/robfig/cron/v3"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
)

// Part is one of the five parts of a schedule.
type Part int

// The parts, in the order of [events.JobSpec.Cron].
const (
	Minute Part = iota
	Hour
	DayOfMonth
	Month
	DayOfWeek
)

var parts = [...]struct {
	name, values string
	option       cron.ParseOption
	in           func(*cron.SpecSchedule) *uint64
}{
	{"cron_minute", "0 to 59", cron.Minute, func(s *cron.SpecSchedule) *uint64 { return &s.Minute }},
	{"cron_hour", "0 to 23", cron.Hour, func(s *cron.SpecSchedule) *uint64 { return &s.Hour }},
	{"cron_day_of_month", "1 to 31", cron.Dom, func(s *cron.SpecSchedule) *uint64 { return &s.Dom }},
	{"cron_month", "1 to 12", cron.Month, func(s *cron.SpecSchedule) *uint64 { return &s.Month }},
	{"cron_day_of_week", "0 to 7", cron.Dow, func(s *cron.SpecSchedule) *uint64 { return &s.Dow }},
}

// String returns the name of the part's submit command and field.
func (p Part) String() string { return parts[p].name }

// Error is a fault in one part.
type Error struct {
	Part Part
	Err  error
}

func (e *Error) Error() string { return e.Part.String() + ": " + e.Err.Error() }

const longestPart = 256

// item leaves out what else the parser would take, such as a zone or a second field.
var item = lazy.Regexp(`^(\*|[0-9A-Za-z]+(-[0-9A-Za-z]+)?)(/[0-9]+)?$`)

func (p Part) parse(text string) (set uint64, _ error) {
	if len(text) > longestPart {
		return 0, fmt.Errorf("is longer than the limit of %d bytes", longestPart)
	} else if text == "" {
		text = "*"
	}
	for one := range strings.SplitSeq(text, ",") {
		one = strings.TrimSpace(one)
		values, ok := p.parseItem(one)
		if !ok && p == DayOfWeek {
			// The parser's week ends at 6, and a crontab's has Sunday as 7 too.
			const sunday = 7
			values, ok = Hour.parseItem(one)
			values, ok = values&^(1<<sunday)|values>>sunday, ok && values>>sunday == 1
		}
		if !ok {
			return 0, fmt.Errorf("%q is not *, a number from %s, a range such as 1-5, or steps such as */2", one, parts[p].values)
		}
		set |= values
	}
	return set, nil
}

func (p Part) parseItem(text string) (uint64, bool) {
	if !item().MatchString(text) {
		return 0, false
	}
	parsed, _ := cron.NewParser(parts[p].option).Parse(text)
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return 0, false
	}
	return *parts[p].in(schedule), true
}

// Schedule is the minutes of the calendar at which a job is due.
type Schedule struct{ wall cron.SpecSchedule }

// Parse reads a job's schedule, without its zone.
func Parse(spec *events.JobSpec) (*Schedule, *Error) {
	s := &Schedule{cron.SpecSchedule{Second: 1, Location: time.UTC}}
	for p, text := range spec.Cron() {
		set, err := Part(p).parse(text)
		if err != nil {
			return nil, &Error{Part(p), err}
		}
		*parts[p].in(&s.wall) = set
	}
	// Any day that exists at all is in this year.
	const leapYear = 2000
	if s.wall.Next(time.Date(leapYear, time.January, 0, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, &Error{DayOfMonth, errors.New("no month of cron_month has that day")}
	}
	return s, nil
}

// Zone returns the zone with a name such as Europe/Paris. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// These two would differ from one server to the next.
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("%.100q is not a time zone such as Europe/Paris or UTC", name)
	}
	return zone, nil
}

// Next returns the first due time after t, or zero if the next five years have none.
//
// A schedule for every hour follows the time that passes. Any other follows the clock
// on the wall: a time that summer time skips is due at the skip, and one that comes twice is due once.
func (s *Schedule) Next(t time.Time, zone *time.Location) time.Time {
	const allHours = 1<<24 - 1
	if s.wall.Hour&allHours == allHours {
		elapsing := s.wall
		elapsing.Location = zone
		return elapsing.Next(t).UTC()
	}
	_, offset := t.In(zone).Zone()
	wall := t.UTC().Add(time.Duration(offset) * time.Second)
	for wall = s.wall.Next(wall); !wall.IsZero(); wall = s.wall.Next(wall) {
		if at := firstShown(wall, zone); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// firstShown returns when a zone's clocks first show a time, or skip it.
func firstShown(wall time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	before := wall.Add(-day).In(zone)
	_, change := before.ZoneBounds()
	_, offset := before.Zone()
	if at := wall.Add(-time.Duration(offset) * time.Second); change.IsZero() || at.Before(change) {
		return at
	}
	_, offset = change.Zone()
	if at := wall.Add(-time.Duration(offset) * time.Second); at.After(change) {
		return at
	}
	return change.UTC()
}
