package users_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestRerunGivesEachJobTheSpecThatItHad(t *testing.T) {
	t.Parallel()
	p, random := gatewaytest.NewPool(t), rand.New(rand.NewPCG(1, 1))
	alice := p.As("alice", events.RoleUser)
	for range 12 {
		spec := api.ClusterSpec{Common: api.JobSpec{Executable: "x", Output: "out.$(Process)", Environment: map[string]string{"SHARED": "1"}}}
		for range 1 + random.IntN(6) {
			spec.Jobs = append(spec.Jobs, []api.JobSpec{
				{Count: 3}, {Priority: 2}, {Output: "other"}, {RequestMemoryExpr: "100 * 2"}, {RequestMemory: 64, RequestMemoryExpr: "100 * 2"},
				{Environment: map[string]string{"SHARED": "2"}}, {Environment: map[string]string{"OWN": "$(Process)"}, Count: 2},
				{Attributes: map[string]events.Expression{"Note": `"ProcId"`}}, {ConcurrencyLimits: map[events.LimitName]events.Amount{"l": 1}},
			}[random.IntN(9)])
		}
		old := gatewaytest.Fetch[api.Submitted](alice, "POST /v1/clusters", string(gatewaytest.Must(json.Marshal(spec))))
		alice.Text(fmt.Sprint("DELETE /v1/jobs/", old.Cluster), "")
		var ids []string
		var want []api.JobSpec
		for _, job := range gatewaytest.All[api.Job](alice, fmt.Sprint("/v1/jobs?cluster=", old.Cluster)) {
			if random.IntN(3) > 0 || job.ID.Proc == old.Count-1 {
				ids, want = append(ids, `"`+job.ID.String()+`"`), append(want, job.JobSpec)
			}
		}
		again := gatewaytest.Fetch[api.Submitted](p.Admin, fmt.Sprintf("POST /v1/clusters/%d/rerun", old.Cluster), `{"jobs":[`+strings.Join(append(ids, ids[0]), ",")+`]}`)
		var got []api.JobSpec
		for _, job := range gatewaytest.All[api.Job](alice, fmt.Sprint("/v1/jobs?cluster=", again.Cluster)) {
			job.ProcessOffset = 0
			got = append(got, *job.Edited(&api.JobEdit{Attributes: map[string]events.Expression{"RerunOf": ""}}))
			if last := &got[len(got)-1]; len(last.Attributes) == 0 {
				last.Attributes = nil
			}
		}
		gatewaytest.Same(t, "the new jobs", got, want)
	}
}

func TestRerunKeepsAGangsPartsAndRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Text("POST /v1/clusters", `{"gang":true,"common":{"universe":"parallel"},"jobs":[{"executable":"a"},{"executable":"b","count":2,"machine_count":2}]}`)
	gatewaytest.Refused(t, p.Admin.Send("POST /v1/clusters/1/rerun", ""), 409, "has finished")
	p.Admin.Text("DELETE /v1/jobs/1", "")
	for body, detail := range map[string]string{
		`{"jobs":["2.0"]}`: "not of cluster 1", `{"states":["idle"]}`: "states", `{"edit":{"machine_count":3}}`: "several parts", `{"edit":{"request_cpus":0}}`: "request_cpus",
	} {
		gatewaytest.Refused(t, p.Admin.Send("POST /v1/clusters/1/rerun", body), 400, detail)
	}
	for range 2 {
		again := gatewaytest.Fetch[api.Submitted](p.Admin, "POST /v1/clusters/1/rerun", "", "Idempotency-Key", "k")
		gatewaytest.Same(t, "the cluster and its jobs", []int{int(again.Cluster), again.Count}, []int{2, 1})
	}
	gatewaytest.Same(t, "the nodes", gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/2.0").MachineCount, 5)
	gatewaytest.Refused(t, p.Admin.Send("POST /v1/jobs", `{"executable":"x","after":["1.0-1"]}`), 400, "has a range")
}

func TestRerunTakesATransformOnceAndCannotEvadeIt(t *testing.T) {
	t.Parallel()
	p, config := gatewaytest.NewPool(t), events.DefaultPoolConfig()
	transform := func(setting, attribute string, value events.Expression) {
		config.Admission.Transforms = append(config.Admission.Transforms,
			events.Transform{Setting: setting, Steps: []events.TransformStep{{Action: events.ActionEvalSet, Attribute: attribute, Value: value}}})
		gatewaytest.Must(p.Config.Bus.Do(t.Context(), &rules.Command{By: rules.Server(), Configure: &config}))
	}
	rerun := func(body string) []int {
		again := gatewaytest.Fetch[api.Submitted](p.Admin, "POST /v1/clusters/1/rerun", body)
		job := gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/"+again.First.String())
		return []int{int(job.RequestMemory), job.Priority}
	}
	transform("Double", "RequestMemory", "RequestMemory * 2")
	p.Admin.Submit(`{"executable":"x","request_memory_mb":100}`)
	p.Admin.Text("DELETE /v1/jobs/1", "")
	gatewaytest.Same(t, "a plain rerun", rerun(""), []int{200, 0})
	gatewaytest.Same(t, "an edited one", rerun(`{"edit":{"request_memory_mb":300}}`), []int{600, 0})
	transform("Lower", "JobPrio", "JobPrio - 1")
	gatewaytest.Same(t, "one under a new transform", rerun(""), []int{200, -1})
}

func TestRangesPageWithoutGapOrRepeat(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x","count":30,"hold":true}`)
	p.Admin.Text("DELETE /v1/jobs/1.8-11", "")
	var got []string
	for _, jobs := range gatewaytest.All[events.JobRange](p.Admin, "/v1/ranges?limit=2&job=1.2-24&constraint=ProcId%255!=0") {
		got = append(got, jobs.Target().String())
	}
	gatewaytest.Same(t, "the ranges", strings.Join(got, " "), "1.2-4 1.6-9 1.11-14 1.16-19 1.21-24")
}
