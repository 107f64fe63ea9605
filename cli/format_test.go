package cli

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
)

func TestFormats(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{span(-time.Second), "0ms"},
		{span(2550 * time.Millisecond), "2.5s"},
		{span(65 * time.Second), "1m05s"},
		{span(49*time.Hour + time.Minute), "2d01h"},
		{events.Megabytes(1023).Short(), "1023M"},
		{events.Megabytes(2047).Short(), "1.9G"},
		{events.Megabytes(4096).Short(), "4G"},
		{hostList([]events.HostName{"b", "a", "b", "c", "d", "e", "f"}), "b×2,a,c,d,+2"},
		{jobRange(events.JobRange{Job: events.JobID{Cluster: 12, Proc: 5}, Count: 3}), "12.5-7"},
		{shellWords("a=b", "it's", "", "$HOME"), `a=b 'it'\''s' '' '$HOME'`},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestJSONKeepsTextAndSteersNoTerminal(t *testing.T) {
	const name = "é\x1b\x7f\u009b\u202e<"
	text, err := encode(name)
	if err != nil || string(text) != `"é\u001b\u007f\u009b\u202e<"` {
		t.Fatalf("got %s, %v", text, err)
	}
	var back string
	if err := json.Unmarshal(text, &back); err != nil || back != name {
		t.Errorf("read back %q, %v", back, err)
	}
}
