package submitfile

import (
	"strings"
	"testing"
)

func TestWarnsOfExpressionsThatReadWhatIsNeverSet(t *testing.T) {
	for line, want := range map[string]string{
		"periodic_remove = BlockReads > 9":            "job.sub:2: periodic_remove reads BlockReads, which Roost does not set",
		"request_memory = ProportionalSetSizeKb ?: 9": "job.sub:2: request_memory reads ProportionalSetSizeKb,",
		"+Slow = kflops < 9":                          "job.sub:2: +Slow reads KFlops,",
		"periodic_hold_reason = string(IOWait)":       "job.sub:2: periodic_hold_reason reads IOWait,",
		"rank = -LoadAvg":                             "job.sub:2: rank reads LoadAvg, which matching knows only",
		"periodic_hold = MemoryUsage > CommittedTime": "",
		"rank = Mips\n+Mips = 4":                      "",
		"arguments = Mips":                            "",
	} {
		parsed, err := Parse("job.sub", strings.NewReader("executable = /bin/true\n"+line+"\nqueue\nqueue\n"), Options{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		if want == "" && len(parsed.Warnings) == 0 {
			continue
		}
		if len(parsed.Warnings) != 1 || want == "" || !strings.HasPrefix(parsed.Warnings[0].String(), want) {
			t.Fatalf("%s: got %v, want %q", line, parsed.Warnings, want)
		}
		if news := parsed.News("no log; " + parsed.Warnings[0].Text); news != "no log" {
			t.Errorf("%s: the pool's warning is repeated: %q", line, news)
		}
	}
}
