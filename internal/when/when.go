// Package when reads points in a pool's history, and lengths of time, as people type them.
package when

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
)

// Point is a time, or else the moment just after the event Seq.
type Point struct {
	Seq  events.Seq
	Time time.Time
}

// IsTime reports whether the point is a time.
func (p Point) IsTime() bool { return !p.Time.IsZero() }

// String returns text that [Parse] reads the same way in any time zone.
func (p Point) String() string {
	if p.IsTime() {
		return p.Time.UTC().Format(time.RFC3339Nano)
	}
	return strconv.FormatUint(uint64(p.Seq), 10)
}

// Parse reads a sequence number, RFC 3339, "2026-12-24 14:05", "2026-12-24",
// "14:05", "yesterday 14:05", "last tuesday 14:05", "2h ago" or "now". A time
// without a zone is in loc, and a day without a time is its start.
func Parse(text string, now time.Time, loc *time.Location) (Point, error) {
	words := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if seq, err := strconv.ParseUint(words, 10, 64); err == nil {
		return Point{Seq: events.Seq(seq)}, nil
	}
	now = now.In(loc)
	for _, read := range []func(string, time.Time) (time.Time, bool){relative, dated, named} {
		if t, ok := read(words, now); ok && !t.IsZero() {
			return Point{Time: t}, nil
		}
	}
	return Point{}, fmt.Errorf(`%q is not an event number or a time; use 345, "2026-12-24 14:05", "2h ago" or RFC 3339`, text)
}

func relative(text string, now time.Time) (time.Time, bool) {
	if text == "NOW" {
		return now, true
	}
	length, ok := strings.CutSuffix(text, "AGO")
	if !ok {
		length, ok = strings.CutPrefix(text, "-")
	}
	d, known := withUnits(length)
	return now.Add(-d), ok && known
}

func dated(text string, now time.Time) (time.Time, bool) {
	if len(text) < len(time.DateOnly) {
		return time.Time{}, false
	}
	day, err := time.ParseInLocation(time.DateOnly, text[:len(time.DateOnly)], now.Location())
	if err != nil {
		return time.Time{}, false
	}
	return on(day, strings.TrimLeft(text[len(time.DateOnly):], "T "))
}

// named reads a day by its name, or a time of day alone, which is today's.
func named(text string, now time.Time) (time.Time, bool) {
	word, clock, _ := strings.Cut(strings.TrimPrefix(text, "LAST "), " ")
	clock = strings.TrimPrefix(clock, "AT ")
	switch word {
	case "":
		return time.Time{}, false
	case "TODAY":
		return on(now, clock)
	case "YESTERDAY":
		return on(now.AddDate(0, 0, -1), clock)
	}
	for back := 1; back <= 7; back++ {
		day := now.AddDate(0, 0, -back)
		if name := strings.ToUpper(day.Weekday().String()); word == name || word == name[:3] {
			return on(day, clock)
		}
	}
	return on(now, text)
}

// on returns a time of day on a day. The time may end in a zone.
func on(day time.Time, clock string) (time.Time, bool) {
	if clock == "" {
		clock = "00:00"
	}
	text := day.Format(time.DateOnly) + " " + strings.Replace(strings.ReplaceAll(clock, " ", ""), "UTC", "Z", 1)
	for _, layout := range []string{"15:04:05", "15:04", "3:04PM", "3PM"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation(time.DateOnly+" "+layout+zone, text, day.Location()); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// Duration reads a length of time such as "90s", "1h30m", "30d" or "2 weeks".
// A number alone is seconds.
func Duration(text string) (time.Duration, error) {
	for _, form := range []string{text, text + "s"} {
		if d, ok := withUnits(form); ok {
			return d, nil
		}
	}
	return 0, fmt.Errorf("%q is not a length of time such as 90s, 1h30m or 7d", text)
}

func withUnits(text string) (time.Duration, bool) {
	term := regexp.MustCompile(`^(\d+(?:\.\d+)?|an? )\s*([a-z]+)\s*`)
	var total float64
	for text = strings.ToLower(strings.TrimSpace(text)); ; {
		match := term.FindStringSubmatch(text)
		if match == nil || unit(match[2]) == 0 {
			return 0, false
		}
		count := 1.0
		if match[1][0] != 'a' {
			count, _ = strconv.ParseFloat(match[1], 64) // Too many digits give +Inf, which is refused below.
		}
		total += count * float64(unit(match[2]))
		if text = text[len(match[0]):]; text == "" {
			return time.Duration(total), total < math.MaxInt64
		}
	}
}

func unit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
