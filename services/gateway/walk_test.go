package gateway

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

type listed struct {
	ID    events.JobID    `json:"id"`
	Owner string          `json:"owner"`
	State events.JobState `json:"state"`
}

// scramble makes a queue of ranges and single jobs in every state, longer than
// a window, and returns what it must list as.
func scramble(p *testPool, random *rand.Rand) (jobs []listed) {
	for cluster := range events.ClusterID(12) {
		owner, count := []string{"alice", "bob"}[random.IntN(2)], 1+random.IntN(3)*random.IntN(20)
		entries := fmt.Sprintf(`{"count":%d}`, count)
		if cluster == 5 {
			count = windowWanted + 100
			entries = strings.Repeat("{},", count-1) + "{}"
		}
		p.admin.text("POST /v1/clusters", fmt.Sprintf(`{"common":{"executable":"x","owner":%q},"jobs":[%s]}`, owner, entries))
		for proc := range count {
			jobs = append(jobs, listed{events.JobID{Cluster: cluster + 1, Proc: proc}, owner, events.Idle})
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
		p.admin.send(line, "")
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
	p := newPool(t)
	jobs := scramble(p, rand.New(rand.NewPCG(1, 2)))
	check := func(suffix string) {
		for filter, wanted := range map[string]func(listed) bool{
			"limit=10000":                   func(listed) bool { return true },
			"limit=97":                      func(listed) bool { return true },
			"limit=7&state=removed":         func(j listed) bool { return j.State == events.Removed },
			"limit=5&state=HELD,completed":  func(j listed) bool { return j.State == events.Held },
			"limit=50&owner=bob&state=idle": func(j listed) bool { return j.Owner == "bob" && j.State == events.Idle },
			"limit=3&cluster=4":             func(j listed) bool { return j.ID.Cluster == 4 },
			"limit=9&constraint=" + url.QueryEscape("ProcId % 16 == 3"):                   func(j listed) bool { return j.ID.Proc%16 == 3 },
			"limit=9&constraint=" + url.QueryEscape(`Owner == "alice" && JobStatus == 3`): func(j listed) bool { return j.Owner == "alice" && j.State == events.Removed },
		} {
			want := slices.DeleteFunc(slices.Clone(jobs), func(j listed) bool { return !wanted(j) })
			if len(want) == 0 {
				t.Errorf("%s selects nothing, so it tests nothing", filter)
			}
			for _, order := range []string{"asc", "desc"} {
				path := "/v1/jobs?order=" + order + "&" + filter + suffix
				if got := all[listed](p.admin, path); !slices.Equal(got, want) {
					same(t, path, got, want)
				}
				slices.Reverse(want)
			}
		}
	}
	check("")
	then := p.config.Replica.Seq()
	for cluster := range 12 {
		p.admin.send(fmt.Sprint("DELETE /v1/jobs/", cluster+1), "")
	}
	p.admin.text(fmt.Sprint("DELETE /v1/jobs/", p.admin.submit(`{"executable":"x"}`).Cluster), "")
	check(fmt.Sprint("&at=", then))
}

func TestNoJobIsMissedWhileJobsFinish(t *testing.T) {
	t.Parallel()
	const count = 600
	p := newPool(t)
	host := p.join("a", fourCPUs)
	p.admin.submit(fmt.Sprintf(`{"executable":"x","count":%d}`, count))
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		host.finish(count, 0)
	}()
	for last := false; !last; {
		select {
		case <-finished:
			last = true
		default:
		}
		jobs := all[listed](p.admin, "/v1/jobs?limit=250")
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
	p := newPool(t)
	p.admin.submit(`{"executable":"x","count":1000000,"output":"out.$(Process)"}`)
	for _, state := range []events.JobState{events.Idle, events.Removed} {
		page := get[api.Page[api.Job]](p.admin, "/v1/jobs?order=desc&limit=2")
		last := get[api.Page[api.Job]](p.admin, "/v1/jobs?order=desc&limit=1&after="+string(page.Next)).Items[0]
		same(t, "the third from the end", fmt.Sprint(last.ID, last.State, last.Output), fmt.Sprint(events.JobID{Cluster: 1, Proc: 999997}, state, "out.999997"))
		same(t, "a search that finds none", p.admin.text("GET /v1/jobs?constraint=RequestCpus>1", ""), `{"items":[]}`+"\n")
		same(t, "a search by path", get[api.Page[listed]](p.admin, "/v1/jobs?limit=1&constraint="+url.QueryEscape(`Out >= "out.5"`)).Items[0].ID.Proc, 5)
		p.admin.send("DELETE /v1/jobs/1", "")
	}
}
