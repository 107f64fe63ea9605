package monitor_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Text("PUT /v1/limits/matlab", `{"limit":2}`)
	p.Admin.Submit(`{"executable":"x","count":6,"concurrency_limits":{"matlab":1}}`)
	host := p.Join("a", gatewaytest.FourCPUs)
	host.Finish(1, 1)
	host.Accept(2)
	p.Admin.Text("GET /v1/jobs/1.0", "")
	scraped := p.Admin.Text("GET /metrics", "")
	for _, line := range []string{
		`roost_jobs{state="idle"} 3`, `roost_jobs{state="running"} 2`, `roost_jobs_finished_total{result="failed"} 1`,
		`roost_limit{limit="matlab"} 2`, `roost_limit_in_use{limit="matlab"} 2`, `roost_hosts{state="Unclaimed"} 1`,
		`roost_cpus{use="free"} 2`, `roost_user_cpus{user="boss"} 2`, `roost_job_wait_seconds_count 3`, `roost_job_start_seconds_count 3`,
		`roost_http_requests_total{code="201",route="submit-jobs"} 1`, `roost_history_lag_events 0`, `roost_leader 1`,
	} {
		if !strings.Contains(scraped, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	names := regexp.MustCompile(`roost_[a-z_]+`)
	manual := string(gatewaytest.Must(os.ReadFile("../../../../docs/metrics.md")))
	for _, name := range names.FindAllString(manual+string(gatewaytest.Must(os.ReadFile("../../../../deployments/prometheus-alerts.yml"))), -1) {
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(scraped) {
			t.Errorf("the manual or an alert has %s, which is not served", name)
		}
	}
	for _, served := range regexp.MustCompile(`# TYPE (roost_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !strings.Contains(manual, "`"+served[1]+"`") {
			t.Errorf("%s is not in the manual", served[1])
		}
	}
}
