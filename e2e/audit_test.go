package e2e

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

type verdict struct {
	OK      bool
	Events  int
	Head    string
	Seq     int
	Problem string
}

func verify(t *testing.T, p *pool.Pool, args ...string) (v verdict) {
	t.Helper()
	out := p.Run(append([]string{"audit", "verify", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(out.Stdout), &v); err != nil || v.OK != (out.Code == 0) {
		t.Fatalf("verify %v: %+v", args, out)
	}
	return v
}

// auditedPool has run three licensed jobs and a gang.
func auditedPool(t *testing.T) *pool.Pool {
	t.Helper()
	p := pool.Up(t, "--cpus", "4", pool.Config(t, "license1_LIMIT = 1"))
	licensed, gang := pool.Shell("echo $KEY"), pool.Shell("exit 3")
	licensed.Count, licensed.Environment, licensed.AccountingGroup = 3, map[string]string{"KEY": "hunter2"}, "physics"
	licensed.ConcurrencyLimits = map[events.LimitName]events.Amount{"License1": 1}
	gang.Universe, gang.MachineCount = events.Parallel, 2
	p.AwaitCluster(p.Submit(licensed).Cluster)
	p.AwaitCluster(p.Submit(gang).Cluster)
	return p
}

func TestAnExportVerifiesOfflineUntilItIsChanged(t *testing.T) {
	t.Parallel()
	p := auditedPool(t)
	noted := verify(t, p)
	early := pool.WriteFile(t, p.Dir, "early", p.MustRun("audit", "export"))
	p.AwaitCluster(p.Submit(pool.Shell("true")).Cluster)
	later := verify(t, p, "--head", strings.ToUpper(noted.Head))
	if !noted.OK || !later.OK || later.Events <= noted.Events {
		t.Fatalf("got %+v and then %+v", noted, later)
	}
	export := p.MustRun("audit", "export", "--token", p.NewToken("ann", events.RoleAuditor))
	if strings.Contains(export, "hunter2") || strings.Contains(export, p.Token) {
		t.Error("the export has a secret")
	}
	user := p.NewToken("bob", events.RoleUser)
	for _, path := range []string{"/v1/audit/export", "/v1/audit/usage", "/v1/backup"} {
		if status, _ := p.HTTP(user, "GET", path, ""); status != http.StatusForbidden {
			t.Errorf("a user got %d from %s", status, path)
		}
	}

	p.Server.Stop(t)
	if got := verify(t, p, "--file", pool.WriteFile(t, p.Dir, "export", export), "--head", later.Head); !got.OK {
		t.Errorf("offline: %+v", got)
	}
	if got := verify(t, p, "--file", early, "--head", later.Head); got.OK || !strings.Contains(got.Problem, "cut short") {
		t.Errorf("a shorter log: %+v", got)
	}
	before, _, _ := strings.Cut(export, `"exit_code":3`)
	line := 1 + strings.Count(before, "\n")
	changed := pool.WriteFile(t, p.Dir, "changed", strings.Replace(export, `"exit_code":3`, `"exit_code":0`, 1))
	if got := verify(t, p, "--file", changed); got.OK || got.Seq != line {
		t.Errorf("with line %d changed: %+v", line, got)
	}
}

func TestUsageAddsUpWhatRan(t *testing.T) {
	t.Parallel()
	p := auditedPool(t)
	var printed api.UsageReport
	if err := json.Unmarshal([]byte(p.MustRun("audit", "usage", "--json", "--by", "Group", "--since", "1h ago")), &printed); err != nil {
		t.Fatal(err)
	}
	served := pool.Must(p.Admin.Usage(p.Context(), sdk.UsageFilter{By: []api.UsageKey{api.ByGroup}, Zone: "Asia/Tokyo"})).Or(t)
	for _, report := range []api.UsageReport{printed, served} {
		if len(report.Accounts) != 2 || len(report.Limits) != 1 {
			t.Fatalf("got %+v", report)
		}
		gang, physics, limit := report.Accounts[0], report.Accounts[1], report.Limits[0]
		if gang.Starts != 1 || gang.Failed != 1 || physics.Completed != 3 || physics.CoreHours <= 0 || limit.Peak != 1 || limit.AtLimit <= 0 {
			t.Errorf("got %+v", report)
		}
	}
	if table := p.MustRun("audit", "usage", "--period", "day"); !strings.Contains(table, "PERIOD") || !strings.Contains(table, "license1:") {
		t.Errorf("the table is\n%s", table)
	}
	records := pool.Must(csv.NewReader(strings.NewReader(p.MustRun("audit", "usage", "--csv", "--by", "user,group"))).ReadAll()).Or(t)
	if len(records) != 5 || !slices.Contains(records[3], "physics") {
		t.Errorf("the CSV is %q", records)
	}
	for _, flags := range [][]string{{"--since", "soon"}, {"--period", "year"}, {"--by", "host"}, {"--until", "2d ago", "--since", "1d ago"}} {
		if out := p.Run(append([]string{"audit", "usage"}, flags...)...); out.Code == 0 || !strings.Contains(out.Stderr, flags[0]) {
			t.Errorf("%v: %+v", flags, out)
		}
	}
	if status, body := p.HTTP(p.Token, "GET", "/v1/audit/usage?until=soon", ""); status != http.StatusBadRequest || !strings.Contains(body, `"field":"until"`) {
		t.Errorf("got %d %s", status, body)
	}
}
