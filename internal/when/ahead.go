package when

import (
	"fmt"
	"strings"
	"time"
)

// Ahead reads a time to come: a date as [Parse] does, "now", "in 2h" or "tomorrow
// 8am". "+2h", "14:05" and "friday 14:05" are the first such time after from.
func Ahead(text string, now, from time.Time, loc *time.Location) (time.Time, error) {
	words := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	now, from = now.In(loc), from.In(loc)
	for prefix, base := range map[string]time.Time{"IN": now, "+": from} {
		if length, ok := strings.CutPrefix(words, prefix); ok {
			if d, known := withUnits(length); known {
				return base.Add(d), nil
			}
		}
	}
	if t, ok := dated(words, now); ok {
		return t, nil
	}
	if t, ok := namedAhead(words, now, from); ok {
		return t, nil
	}
	return time.Time{}, fmt.Errorf(`%q is not a time; use "2026-12-24 14:05", "tomorrow 8am", "in 2h", "+4h" or RFC 3339`, text)
}

func namedAhead(text string, now, from time.Time) (time.Time, bool) {
	word, clock, _ := strings.Cut(strings.TrimPrefix(text, "NEXT "), " ")
	clock = strings.TrimPrefix(clock, "AT ")
	switch word {
	case "":
		return time.Time{}, false
	case "NOW":
		return now, clock == ""
	case "TODAY":
		return on(now, clock)
	case "TOMORROW":
		return on(now.AddDate(0, 0, 1), clock)
	}
	for days := range 8 {
		day, clockOnDay := from.AddDate(0, 0, days), text
		if name := strings.ToUpper(day.Weekday().String()); word == name || word == name[:3] {
			clockOnDay = clock
		}
		if t, ok := on(day, clockOnDay); ok && t.After(from) {
			return t, true
		}
	}
	return time.Time{}, false
}
