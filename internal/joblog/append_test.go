package joblog

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// A writer may have died after any byte, and entries may read the same or hold text that looks like an entry's end.
func TestAppendGoesOnFromAnyByte(t *testing.T) {
	for _, xml := range []bool{false, true} {
		var entries []api.JobLogEntry
		var whole []byte
		for i, code := range []api.JobLogCode{api.LogHeld, api.LogEvicted, api.LogReleased, api.LogHeld, api.LogTerminated} {
			entries = append(entries, api.JobLogEntry{
				XML: xml, Job: events.JobID{Cluster: 7}, Code: code, Time: time.Unix(1e9, 0), Ordinal: i,
				JobLogDetail: api.JobLogDetail{Reason: "a\n...\n</c>\n", RunUsage: events.Usage{PeakMemory: 5}},
			})
			whole = Format(whole, &entries[i])
		}
		for cut := range len(whole) + 1 {
			has, err := scan(bytes.NewReader(whole[:cut]), entries)
			if got := string(whole[:cut]) + string(has.lacks(entries)); err != nil || got != string(whole) {
				t.Fatalf("cut at %d: %v\n%s", cut, err, got)
			}
		}
	}
}

func TestAppendKeepsWhatIsThere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.log")
	if err := os.WriteFile(path, []byte("output"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, OpenFlags, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	entries := []api.JobLogEntry{{Job: events.JobID{Cluster: 7}, Time: time.Unix(1e9, 0)}}
	for range 2 {
		if _, err := Append(file, entries, Unknown, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != "output\n"+string(Format(nil, &entries[0])) {
		t.Errorf("the file has %q", got)
	}
}
