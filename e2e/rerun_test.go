package e2e

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestRerunOnAnotherDomainRunsTheFilesAsTheyAreNow(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("far", "away", 2)
	dir := d.dir(files{"job.sh": "#!/bin/sh\ngrep good in.$1 || { cat in.$1 >&2; exit 4; }\n", "in.0": "good 0\n", "in.1": "bad 1\n"})
	first, _ := d.submit(dir, "executable = DIR/job.sh\narguments = $(Process)\ntransfer_input_files = in.$(Process)\nqueue 2\n")
	d.AwaitCluster(first.Cluster)
	if report := d.MustRun("report", "1"); !strings.Contains(report, "bad 1") {
		t.Errorf("the report lacks the stderr that the pool keeps:\n%s", report)
	}
	if out := d.Run("fetch", "1.0-1", "--state", "failed", "--to", pool.Dir(t)); out.Code != 0 || !strings.Contains(out.Stderr+out.Stdout, "1.1") || strings.Contains(out.Stderr, "1.0") {
		t.Errorf("fetch gives %+v", out)
	}
	if out := d.MustRun("files", "rm", "1", "--state", "failed"); strings.HasPrefix(out, "0 files") || d.Stdout(first) != "good 0\n" {
		t.Errorf("files rm says %q, or took what another job printed", out)
	}
	prints := func(cluster events.ClusterID, want string) {
		t.Helper()
		if got := d.Stdout(d.succeeds(events.JobID{Cluster: cluster}).ID); got != want {
			t.Errorf("cluster %d printed %q, want %q", cluster, got, want)
		}
	}

	t.Log("with no agent beside the files, the command sends them")
	pool.WriteFile(t, dir, "in.1", "good 1\n")
	d.home("rerun", "1", "--failed")
	prints(2, "good 1\n")
	if _, body := d.HTTP(d.Token, "POST", "/v1/clusters/1/rerun", `{"states":["failed"]}`); !strings.Contains(body, "copies that were last uploaded") {
		t.Errorf("a rerun that has only the old copies answers %s", body)
	}

	t.Log("with one, the pool reads them")
	d.host("desk", "home", 0)
	pool.WriteFile(t, dir, "in.1", "good again\n")
	d.MustRun("rerun", "2")
	prints(4, "good again\n")
}
