package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestJobsKeepTheSubmittersUmaskAndOutputsTheirMode(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 1)
	for umask, want := range map[string]fs.FileMode{"077": 0o600, "002": 0o664} {
		for _, transfer := range []string{"yes", "no"} {
			dir := d.dir(files{"job.sub": "shell = echo 1 > made; echo 2 >> old\noutput = out\nlog = log\nshould_transfer_files = " + transfer + "\nqueue"})
			if transfer == "yes" {
				pool.Must(0, os.Chmod(pool.WriteFile(t, dir, "old", ""), 0o604)).Or(t)
			}
			submit := exec.CommandContext(t.Context(), "/bin/sh", "-c", `umask $1; $0 wait $($0 submit --terse job.sub)`, pool.Binary(), umask)
			submit.Dir, submit.Env = dir, pool.Environ(d.Env()...)
			if out, err := submit.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			modes := map[string]fs.FileMode{"made": want, "out": want, "log": want}
			if transfer == "yes" {
				modes["old"] = 0o604
			}
			for name, want := range modes {
				if got := pool.Must(os.Stat(dir + "/" + name)).Or(t).Mode(); got != want {
					t.Errorf("umask %s, transfer %s: %s has mode %o, want %o", umask, transfer, name, got, want)
				}
			}
		}
	}
	for _, bad := range []events.Umask{"8", "1000", "-1"} {
		if status, body := d.HTTP(d.Token, http.MethodPost, "/v1/jobs", `{"executable":"/bin/true","umask":"`+string(bad)+`"}`); status != http.StatusBadRequest {
			t.Errorf("umask %s: %d %s", bad, status, body)
		}
	}
}
