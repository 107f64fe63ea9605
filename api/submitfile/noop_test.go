package submitfile

import "testing"

func TestNoopJobs(t *testing.T) {
	check(t, []example{
		{text: "noop_job = $(Process) < 1 / queue 2", jobs: `[{"noop":true},{"noop":null}]`},
		{text: "+IsNoopJob = true / +NoopJobExitCode = 3", jobs: `[{"noop":true,"noop_exit_code":3,"attributes":null}]`},
		{text: "noop_job = ProcId < 1", err: "use True or False"},
	})
}
