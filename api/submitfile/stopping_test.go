package submitfile

import "testing"

func TestStopping(t *testing.T) {
	check(t, []example{
		{text: "remove_kill_sig = SIGUSR1 / hold_kill_sig = 12 / want_graceful_removal = true", jobs: `[{"remove_kill_signal":10,"hold_kill_signal":12}]`},
		{text: "remove_kill_sig = SIGUSR1 / want_graceful_removal = False", jobs: `[{"remove_kill_signal":9}]`},
		{text: `+RemoveKillSig = "SIGINT"`, jobs: `[{"remove_kill_signal":2}]`},
		{text: "job_max_vacate_time = 0", jobs: `[{"max_vacate_time_s":0.001}]`},
	})
}
