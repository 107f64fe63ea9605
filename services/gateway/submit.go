package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (g *gateway) submitRoutes() []route {
	return []route{
		answers(operation{
			pattern: "POST /v1/jobs", id: "submit-jobs", summary: "Queue like jobs", who: users, status: http.StatusCreated,
		}, g.submitJobs),
		answers(operation{
			pattern: "POST /v1/clusters", id: "submit-cluster", summary: "Queue jobs that differ, or a gang of several parts",
			who: users, status: http.StatusCreated,
		}, g.submitCluster),
	}
}

type keyInput struct {
	Key string `header:"Idempotency-Key" doc:"A repeat with the same key returns the same cluster."`
}

type submitJobsInput struct {
	keyInput
	Spec api.JobSpec `body:"lean"`
}

// unset is in the fields for which the rules take 0 to mean the default, until
// the body is decoded. That tells a 0 that was sent, which is a mistake, from none.
const unset = -1<<31 + 1

func (in *submitJobsInput) preset() {
	in.Spec.Count, in.Spec.MachineCount, in.Spec.RequestCPUs, in.Spec.RequestMemory = unset, unset, unset, unset
}

func positive[N ~int | ~int64](field string, n *N) error {
	switch {
	case *n == unset:
		*n = 0
	case *n < 1:
		return invalid(field, "is %d, and must be 1 or more; leave it out for the default", *n)
	}
	return nil
}

func (g *gateway) submitJobs(c *call, in *submitJobsInput) (api.Submitted, error) {
	spec := &in.Spec
	if err := cmp.Or(positive("count", &spec.Count), positive("machine_count", &spec.MachineCount),
		positive("request_cpus", &spec.RequestCPUs), positive("request_memory_mb", &spec.RequestMemory)); err != nil {
		return api.Submitted{}, err
	}
	return g.submit(c, api.ClusterSpec{Jobs: []api.JobSpec{*spec}}, in.Key)
}

type submitClusterInput struct {
	keyInput
	Spec api.ClusterSpec `body:"lean"`
}

func (g *gateway) submitCluster(c *call, in *submitClusterInput) (api.Submitted, error) {
	return g.submit(c, in.Spec, in.Key)
}

func (g *gateway) submit(c *call, spec api.ClusterSpec, key string) (api.Submitted, error) {
	submit, err := rules.NewSubmit(rules.Caller(c.caller.Identity), spec, key, rand.Text)
	if err != nil {
		return api.Submitted{}, err
	}
	// Each round finds one more parent finished, at least, so the rounds are bounded.
	for round := 0; ; round++ {
		if err := g.findFinished(c.ctx, submit); err != nil {
			return api.Submitted{}, err
		}
		result, err := g.do(c, &rules.Command{Submit: submit})
		refusal, refused := errors.AsType[*rules.Error](err)
		if !refused || refusal.Kind != rules.Stale || round > len(submit.After) {
			first := events.JobID{Cluster: result.Cluster}
			submitted := api.Submitted{Cluster: result.Cluster, Count: result.Count, First: first, Seq: result.Seq}
			if err == nil {
				submitted.Warning = g.awaitSubmitLog(c, &spec, result.Cluster)
			}
			return submitted, err
		}
		if err := g.await(c.ctx, refusal.Seq); err != nil {
			return api.Submitted{}, err
		}
	}
}

// findFinished tells the rules how the parents that are no longer live ended.
func (g *gateway) findFinished(ctx context.Context, submit *rules.Submit) error {
	for _, parent := range submit.After {
		if _, known := submit.Finished[parent]; known {
			continue
		}
		outcome, finished, err := g.outcome(ctx, parent)
		if isNotFound(err) {
			return invalid("after", "%v", err)
		}
		if err != nil {
			return err
		}
		if finished {
			if submit.Finished == nil {
				submit.Finished = map[events.Target]string{}
			}
			submit.Finished[parent] = outcome
		}
	}
	return nil
}

// outcome is empty for a parent that succeeded.
func (g *gateway) outcome(ctx context.Context, parent events.Target) (outcome string, finished bool, err error) {
	if parent.Whole {
		tally, done, err := g.tally(ctx, g.now(), parent.Cluster)
		if tally.Failed+tally.Removed > 0 {
			outcome = "has a job that failed or was removed"
		}
		return outcome, done, err
	}
	record, err := g.record(ctx, g.now(), parent.JobID())
	if finished = err == nil && record.State.Finished(); finished && !record.Succeeded() {
		outcome = record.Outcome()
	}
	return outcome, finished, err
}
