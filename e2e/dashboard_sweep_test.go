package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func dashboardFollowsASweep(browser context.Context, t *testing.T) {
	p := pool.Up(t, "--cpus", "2", "--name", "node1")
	spec := pool.Shell(`echo fine; [ $(Process) -lt 3 ] || { echo "<b>broken $(Process)" >&2; exit 3; }`)
	spec.Owner, spec.Count, spec.BatchName = "alice", 5, "sweep"
	p.AwaitCluster(p.Submit(spec).Cluster)
	waiting := sleeper("alice", 99)
	waiting.Count = 4
	p.Submit(waiting)
	if _, body := p.HTTP(p.NewToken("bob", events.RoleUser), "GET", "/v1/jobs/1/report", ""); strings.Contains(body, "broken") || !strings.Contains(body, `"failed":2`) {
		t.Errorf("another user's report is %s", body)
	}
	b := signedIn(browser, t, p, p.NewToken("alice", events.RoleUser))

	b.click("#figures a.bad")
	b.until(`document.querySelectorAll("tbody tr").length === 2`)
	b.sees("tbody", "1.4 alice sweep failed", "exited with code 3 on node1")
	b.until(`parseFloat(document.querySelector("tbody td.number").innerText) > 0 && /^\d+ ms$|^[\d.]+ s$/.test(document.querySelector("tbody td.number").innerText)`)
	b.press("j" + kb.Enter)
	b.sees("pre", "<b>broken 4")
	b.sees("main", "Peak memory")

	b.press("5")
	b.sees("tbody", "2 alice sleep", "4 idle", "1 alice sweep", "3 succeeded2 failed")
	b.click("[data-action=hold]")
	b.sees("tbody", "4 held")
	b.click("[data-action=remove]")
	b.sees("dialog", "Remove 4 jobs of cluster 2?")
	b.click("#confirm")
	b.sees("tbody", "4 removed")

	b.visit("/cluster/1")
	b.sees("main", "exited with code 3 node1 2 of 5 1.3 <b>broken 3", "request_memory =")
	b.sees("canvas", "Memory of 5 jobs", "Run time of 5 jobs")
	b.click("[data-action=rerun]")
	b.click("#confirm")
	b.sees("main", "2 jobs queued again, as cluster 3")
	if again := p.AwaitCluster(3); again.Failed != 2 || again.Owner != "alice" {
		t.Errorf("the rerun is %+v", again)
	}
	b.press("6")
	b.sees("main", "Usage of alice", "4 failed", "1 sweep 5 2")
}

func dashboardDrawsAWorkflow(browser context.Context, t *testing.T) {
	p := pool.Up(t, "--cpus", "2", "--name", "node1", pool.Config(t, "MAX_CPUS_PER_OWNER = 2"))
	pool.WriteFile(t, p.Dir, "n.sub", "executable = /bin/sh\narguments = \"-c '$(do)'\"\nqueue\n")
	pool.WriteFile(t, p.Dir, "w.dag", `JOB empty n.sub NOOP
JOB excused n.sub
JOB broken n.sub
JOB doomed n.sub
JOB slow n.sub
JOB later n.sub
VARS ALL_NODES do="exit 1"
VARS slow do="exec sleep 600"
SCRIPT POST excused /bin/true
PARENT empty CHILD excused broken
PARENT broken CHILD doomed
PARENT excused CHILD slow
PARENT slow CHILD later
`)
	p.MustRun("submit", "w.dag")
	b := signedIn(browser, t, p, p.Token)
	b.visit("/cluster/1")
	b.sees("canvas", "Graph of 6 nodes: 2 done, 1 failed, 1 running, 1 waiting, 1 not run")
	b.sees("main", "Workflow 1", "broken")
	for _, args := range [][]string{{"queue"}, {"queue", "--clusters"}, {"history", "4"}, {"why", "4"}, {"events", "4"}} {
		if out := p.MustRun(args...); !strings.Contains(out, "node slow") {
			t.Errorf("roost %q does not name the node:\n%s", args, out)
		}
	}
	b.press("5")
	b.sees("tbody", "2 of 6 nodes done")
	b.press("2")
	b.sees("tbody", "slow")
	b.visit("/job/4.0")
	b.sees("main", "Using", "Peak memory")

	pool.Must(p.Admin.Drain(p.Context(), "node1", api.Drain{At: time.Now().Add(48 * time.Hour), Reason: "new disks"})).Or(t)
	b.visit("/pool?show=memory_mb")
	b.sees("main", "Quotas and ceilings", "1 of 2 CPUs", "Maintenance node1 from", "new disks", "1 128 MB")
	b.sees("#figures", "Memory in use 128 MB")
}
