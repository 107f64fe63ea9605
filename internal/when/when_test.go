package when

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	loc := time.FixedZone("east", 2*3600)
	friday := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"345":                            "345",
		" 0 ":                            "0",
		"now":                            "2026-12-25T10:00:00Z",
		"2026-12-24T14:05:06.123456789Z": "2026-12-24T14:05:06.123456789Z",
		"2026-12-24t14:05:06-05:00":      "2026-12-24T19:05:06Z",
		"2026-12-24 14:05":               "2026-12-24T12:05:00Z",
		"2026-12-24 14:05:06 +0100":      "2026-12-24T13:05:06Z",
		"2026-12-24  14:05 utc":          "2026-12-24T14:05:00Z",
		"2026-12-24":                     "2026-12-23T22:00:00Z",
		"9:30":                           "2026-12-25T07:30:00Z",
		"yesterday 2:05 pm":              "2026-12-24T12:05:00Z",
		"last Tuesday at 14:05":          "2026-12-22T12:05:00Z",
		"fri":                            "2026-12-17T22:00:00Z",
		"2h ago":                         "2026-12-25T08:00:00Z",
		"1 day 30 minutes ago":           "2026-12-24T09:30:00Z",
		"an hour ago":                    "2026-12-25T09:00:00Z",
		"-1.5h":                          "2026-12-25T08:30:00Z",
	} {
		got, err := Parse(text, friday, loc)
		if err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "ago", "2h", "-5", "5 ago", "12.0", "2026-13-01", "2026-12-24 25:00", "24/12/2026", "999999999 weeks ago", "0001-01-01T00:00:00Z"} {
		if got, err := Parse(text, friday, loc); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "250ms": 250 * time.Millisecond, "1h30m": 90 * time.Minute, "30D": 720 * time.Hour,
		"": 0, "-1s": 0, "soon": 0, "3 fortnights": 0,
	} {
		if got, err := Duration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}
