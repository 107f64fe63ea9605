package condor

import "testing"

func TestWait(t *testing.T) {
	inDir(t, "log", "000 (001.000.000) 2026-01-05 10:00:00 x\n...\n000 (001.001.000) 2026-01-05 10:00:00 x\n...\n"+
		"009 (001.000.000) 2026-01-05 10:00:01 x\n...\n012 (001.001.000) 2026-01-05 10:00:01 x\n...\n005 (001.001.000) 2026-01-05 10:00:02 x\n")
	for args, want := range map[string]int{"log": 1, "log 1.0": 0, "log 1.1": 1, "-num 1 log": 0, "-num 2 log": 1, "missing": 1} {
		if stdout, stderr, status := run(t, "condor_wait -wait 0 "+args); status != want {
			t.Errorf("%s ended with %d, want %d: %s%s", args, status, want, stdout, stderr)
		}
	}
}
