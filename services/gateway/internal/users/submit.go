package users

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) submitRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/jobs", ID: "submit-jobs", Summary: "Queue like jobs", Who: routing.Users, Status: http.StatusCreated,
		}, s.submitJobs),
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/clusters", ID: "submit-cluster", Summary: "Queue jobs that differ, or a gang of several parts",
			Who: routing.Users, Status: http.StatusCreated,
		}, s.submitCluster),
		s.rerunRoute(),
	}
}

// KeyInput makes a submission safe to repeat.
type KeyInput struct {
	Key string `header:"Idempotency-Key" doc:"A repeat with the same key returns the same cluster."`
}

type submitJobsInput struct {
	KeyInput
	Spec api.JobSpec `body:"lean"`
}

// unset is in the fields for which the rules take 0 to mean the default, until
// the body is decoded. That tells a 0 that was sent, which is a mistake, from none.
const unset = -1<<31 + 1

func (in *submitJobsInput) Preset() {
	in.Spec.Count, in.Spec.MachineCount, in.Spec.RequestCPUs, in.Spec.RequestMemory = unset, unset, unset, unset
}

func positive[N ~int | ~int64](field string, n *N) error {
	switch {
	case *n == unset:
		*n = 0
	case *n < 1:
		return problem.Invalid(field, "is %d, and must be 1 or more; leave it out for the default", *n)
	}
	return nil
}

func (s *Service) submitJobs(c *routing.Call, in *submitJobsInput) (api.Submitted, error) {
	spec := &in.Spec
	if err := cmp.Or(positive("count", &spec.Count), positive("machine_count", &spec.MachineCount),
		positive("request_cpus", &spec.RequestCPUs), positive("request_memory_mb", &spec.RequestMemory)); err != nil {
		return api.Submitted{}, err
	}
	return s.submit(c, api.ClusterSpec{Jobs: []api.JobSpec{*spec}}, in.Key)
}

type submitClusterInput struct {
	KeyInput
	Spec api.ClusterSpec `body:"layered"`
}

func (s *Service) submitCluster(c *routing.Call, in *submitClusterInput) (api.Submitted, error) {
	if err := honourZeros(&in.Spec, c.ZeroMembers("jobs")); err != nil {
		return api.Submitted{}, err
	}
	return s.submit(c, in.Spec, in.Key)
}

func (s *Service) submit(c *routing.Call, spec api.ClusterSpec, key string) (api.Submitted, error) {
	return s.submitTransformed(c, spec, key, nil)
}

func (s *Service) submitTransformed(c *routing.Call, spec api.ClusterSpec, key string, transformed *rules.Transformed) (api.Submitted, error) {
	dropped := dropOwnToken(&c.Caller, &spec)
	submit, err := rules.NewSubmit(rules.Caller(c.Caller.Identity), spec, key, rand.Text)
	if err != nil {
		return api.Submitted{}, err
	}
	submit.Transformed = transformed
	submit.ByToken = c.Caller.ByToken() && submit.Owner == c.Caller.Name &&
		(submit.Spec.Common.APIAccess || slices.ContainsFunc(submit.Spec.Jobs, func(s api.JobSpec) bool { return s.APIAccess }))
	// Each round finds one more parent finished, at least, so the rounds are bounded.
	for round := 0; ; round++ {
		if err := s.findFinished(c.Ctx, submit); err != nil {
			return api.Submitted{}, err
		}
		result, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{Submit: submit})
		refusal, refused := errors.AsType[*rules.Error](err)
		if !refused || refusal.Kind != rules.Stale || round > len(submit.After) {
			first := events.JobID{Cluster: result.Cluster}
			submitted := api.Submitted{Cluster: result.Cluster, Count: result.Count, First: first, Seq: result.Seq}
			if err == nil {
				submitted.Warning = strings.Trim(dropped+"; "+joinWarnings(result.Warning, s.jobLogs.AwaitSubmission(c, &spec, result.Cluster)), "; ")
			}
			return submitted, err
		}
		if err := s.pool.Await(c.Ctx, refusal.Seq); err != nil {
			return api.Submitted{}, err
		}
	}
}

// findFinished tells the rules how the parents that are no longer live ended.
func (s *Service) findFinished(ctx context.Context, submit *rules.Submit) error {
	for _, parent := range submit.After {
		if _, known := submit.Finished[parent]; known {
			continue
		}
		outcome, finished, err := s.outcome(ctx, parent)
		if problem.IsNotFound(err) {
			return problem.Invalid(submit.FieldOf(parent), "%v", err)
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
func (s *Service) outcome(ctx context.Context, parent events.Target) (outcome string, finished bool, err error) {
	if parent.Whole {
		tally, done, err := s.pool.Tally(ctx, s.pool.Now(), parent.Cluster)
		if tally.Failed+tally.Removed > 0 {
			outcome = "has a job that failed or was removed"
		}
		return outcome, done, err
	}
	record, err := s.pool.Record(ctx, s.pool.Now(), parent.JobID())
	if finished = err == nil && record.State.Finished(); finished && !record.Succeeded() {
		outcome = record.Outcome()
	}
	return outcome, finished, err
}
