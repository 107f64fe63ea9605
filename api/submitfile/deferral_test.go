package submitfile

import (
	"testing"
	"time"
)

func TestDeferral(t *testing.T) {
	const at = `"not_before":"2033-05-18T03:33:20Z"`
	check(t, []example{
		{text: "deferral_time = 2000000000 / deferral_window = 600", jobs: `[{` + at + `,"deferral_window_s":600}]`},
		{text: "+DeferralTime = 2000000000 / +DeferralWindow = 0", jobs: `[{` + at + `,"deferral_window_s":1,"attributes":null}]`},
		{text: "deferral_time = 2000000000 + 10 * $(Process) / queue 2", jobs: `[{` + at + `},{"not_before":"2033-05-18T03:33:30Z"}]`},
		{text: "deferral_time = 0", jobs: `[{"not_before":null}]`},
		{text: "deferral_time = 3600", warnings: []string{"for a delay, write time() + 3600"}},
		{text: "deferral_time = 2000000000000", err: "job.sub:2: deferral_time = 2000000000000: must be a time in seconds"},
		{text: "deferral_time = tomorrow", err: "must be a time in seconds"},
	})
}

func TestADeferralCanCountFromNow(t *testing.T) {
	for _, now := range []string{"time()", "CurrentTime", "QDate"} {
		earliest := time.Now().Add(time.Hour).Truncate(time.Second)
		at, err := parseTime("(" + now + " + 3600)")
		if err != nil || at.Before(earliest) || time.Until(at) > time.Hour {
			t.Errorf("an hour after %s is %v, %v", now, at, err)
		}
	}
}
