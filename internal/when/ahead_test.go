package when

import (
	"testing"
	"time"
)

func TestAhead(t *testing.T) {
	zone := time.FixedZone("", 3600)
	// A Thursday.
	now := time.Date(2026, 12, 24, 14, 0, 0, 0, zone)
	from := now.Add(8 * time.Hour)
	for text, want := range map[string]string{
		"now": "12-24 14:00", "in 90m": "12-24 15:30", " +4h ": "12-25 02:00", "23:00": "12-24 23:00", "6am": "12-25 06:00",
		"Tomorrow 8am": "12-25 08:00", "next monday at 9:30": "12-28 09:30", "thu 8am": "12-31 08:00",
		"2027-01-02": "01-02 00:00", "2027-01-02T10:00:00Z": "01-02 11:00", "": "", "345": "", "2h ago": "", "in a while": "", "now 5": "",
	} {
		got, err := Ahead(text, now, from, zone)
		if (err != nil) != (want == "") || err == nil && got.In(zone).Format("01-02 15:04") != want {
			t.Errorf("%q: got %s, %v; want %q", text, got, err, want)
		}
	}
}
