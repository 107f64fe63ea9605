package joblist_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
)

// scramble makes a queue of ranges and single jobs in every state, longer than
// a window, and returns what it must list as.
func scramble(p *gatewaytest.Pool, random *rand.Rand) (jobs []gatewaytest.Listed) {
	for cluster := range events.ClusterID(12) {
		owner, count := []string{"alice", "bob"}[random.IntN(2)], 1+random.IntN(3)*random.IntN(20)
		entries := fmt.Sprintf(`{"count":%d}`, count)
		if cluster == 5 {
			count = joblist.WindowWanted + 100
			entries = strings.Repeat("{},", count-1) + "{}"
		}
		p.Admin.Text("POST /v1/clusters", fmt.Sprintf(`{"common":{"executable":"x","owner":%q},"jobs":[%s]}`, owner, entries))
		for proc := range count {
			jobs = append(jobs, gatewaytest.Listed{ID: events.JobID{Cluster: cluster + 1, Proc: proc}, Owner: owner, State: events.Idle})
		}
	}
	for range 60 {
		target := jobs[random.IntN(len(jobs))].ID.Target()
		if random.IntN(2) == 0 {
			target = events.Target{Cluster: 1 + events.ClusterID(random.IntN(12)), Proc: random.IntN(4)}
			target.Whole = target.Cluster != 6 && random.IntN(4) == 0
		}
		line, state := fmt.Sprint("DELETE /v1/jobs/", target), events.Removed
		if random.IntN(3) == 0 {
			line, state = fmt.Sprintf("POST /v1/jobs/%s/hold", target), events.Held
		}
		p.Admin.Send(line, "")
		for i := range jobs {
			if target.Includes(jobs[i].ID) && !jobs[i].State.Finished() {
				jobs[i].State = state
			}
		}
	}
	return jobs
}

func TestListsMergeLiveAndFinishedJobs(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	jobs := scramble(p, rand.New(rand.NewPCG(1, 2)))
	check := func(suffix string) {
		for filter, wanted := range map[string]func(gatewaytest.Listed) bool{
			"limit=10000":                   func(gatewaytest.Listed) bool { return true },
			"limit=97":                      func(gatewaytest.Listed) bool { return true },
			"limit=7&state=removed":         func(j gatewaytest.Listed) bool { return j.State == events.Removed },
			"limit=5&state=HELD,completed":  func(j gatewaytest.Listed) bool { return j.State == events.Held },
			"limit=50&owner=bob&state=idle": func(j gatewaytest.Listed) bool { return j.Owner == "bob" && j.State == events.Idle },
			"limit=3&cluster=4":             func(j gatewaytest.Listed) bool { return j.ID.Cluster == 4 },
			"limit=9&constraint=" + url.QueryEscape("ProcId % 16 == 3"):                   func(j gatewaytest.Listed) bool { return j.ID.Proc%16 == 3 },
			"limit=9&constraint=" + url.QueryEscape(`Owner == "alice" && JobStatus == 3`): func(j gatewaytest.Listed) bool { return j.Owner == "alice" && j.State == events.Removed },
		} {
			want := slices.DeleteFunc(slices.Clone(jobs), func(j gatewaytest.Listed) bool { return !wanted(j) })
			if len(want) == 0 {
				t.Errorf("%s selects nothing, so it tests nothing", filter)
			}
			for _, order := range []string{"asc", "desc"} {
				path := "/v1/jobs?order=" + order + "&" + filter + suffix
				if got := gatewaytest.All[gatewaytest.Listed](p.Admin, path); !slices.Equal(got, want) {
					gatewaytest.Same(t, path, got, want)
				}
				slices.Reverse(want)
			}
		}
	}
	check("")
	then := p.Config.Replica.Seq()
	for cluster := range 12 {
		p.Admin.Send(fmt.Sprint("DELETE /v1/jobs/", cluster+1), "")
	}
	p.Admin.Text(fmt.Sprint("DELETE /v1/jobs/", p.Admin.Submit(`{"executable":"x"}`).Cluster), "")
	check(fmt.Sprint("&at=", then))
}

func TestNoJobIsMissedWhileJobsFinish(t *testing.T) {
	t.Parallel()
	const count = 600
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	p.Admin.Submit(fmt.Sprintf(`{"executable":"x","count":%d}`, count))
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		host.Finish(count, 0)
	}()
	for last := false; !last; {
		select {
		case <-finished:
			last = true
		default:
		}
		jobs := gatewaytest.All[gatewaytest.Listed](p.Admin, "/v1/jobs?limit=250")
		for i, job := range jobs {
			if len(jobs) != count || job.ID.Proc != i || last && job.State != events.Completed {
				<-finished
				t.Fatalf("of %d jobs, number %d is %+v", len(jobs), i, job)
			}
		}
	}
}

func TestAMillionJobs(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x","count":1000000,"output":"out.$(Process)"}`)
	for _, state := range []events.JobState{events.Idle, events.Removed} {
		page := gatewaytest.Get[api.Page[api.Job]](p.Admin, "/v1/jobs?order=desc&limit=2")
		last := gatewaytest.Get[api.Page[api.Job]](p.Admin, "/v1/jobs?order=desc&limit=1&after="+string(page.Next)).Items[0]
		gatewaytest.Same(t, "the third from the end", fmt.Sprint(last.ID, last.State, last.Output), fmt.Sprint(events.JobID{Cluster: 1, Proc: 999997}, state, "out.999997"))
		gatewaytest.Same(t, "a search that finds none", p.Admin.Text("GET /v1/jobs?constraint=RequestCpus>1", ""), `{"items":[]}`+"\n")
		gatewaytest.Same(t, "a search by path", gatewaytest.Get[api.Page[gatewaytest.Listed]](p.Admin, "/v1/jobs?limit=1&constraint="+url.QueryEscape(`Out >= "out.5"`)).Items[0].ID.Proc, 5)
		p.Admin.Send("DELETE /v1/jobs/1", "")
	}
}
