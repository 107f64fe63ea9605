package users

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) rerunRoute() routing.Route {
	return routing.Answers(routing.Operation{
		Pattern: "POST /v1/clusters/{id}/rerun", ID: "rerun", Summary: "Queue finished jobs again, as a new cluster",
		Who: routing.Users, Status: http.StatusCreated,
	}, s.rerun)
}

type rerunInput struct {
	KeyInput
	ID   events.ClusterID `path:"id"`
	Sent api.Rerun        `body:"optional"`
}

func (s *Service) rerun(c *routing.Call, in *rerunInput) (none api.Submitted, _ error) {
	tally, _, err := s.pool.Tally(c.Ctx, s.pool.Now(), in.ID)
	if err != nil {
		return none, err
	} else if c.Caller.Role != events.RoleAdmin && c.Caller.Name != tally.Owner {
		return none, problem.New(http.StatusForbidden, "cluster %d belongs to %s", in.ID, tally.Owner)
	}
	again, err := rules.NewRerun(in.Sent.Edit, time.Now())
	if err != nil {
		return none, err
	}
	if err := s.gather(c.Ctx, in, again); err != nil {
		return none, err
	}
	spec := again.Spec()
	if len(spec.Jobs) == 0 {
		return none, problem.New(http.StatusConflict, "no such job of cluster %d has finished", in.ID)
	}
	spec.Common.Owner = tally.Owner
	stale := s.renewInputs(&spec, in.Sent.Inputs)
	transformed, err := s.transformed(c.Ctx, again, tally.Seq)
	if err != nil {
		return none, err
	}
	submitted, err := s.submitTransformed(c, spec, in.Key, transformed)
	if err == nil && stale {
		submitted.Warning = joinWarnings(submitted.Warning, "no agent can read the input files again, so the jobs run the copies that were last uploaded; "+
			"their owner's roost rerun on the submit machine sends the files as they are now")
	}
	return submitted, err
}

// gather adds the jobs that a request selects, each once however often it is named.
func (s *Service) gather(ctx context.Context, in *rerunInput, again *rules.Rerun) error {
	selection := joblist.Selection{States: in.Sent.States}
	if len(selection.States) == 0 {
		selection.States = []events.JobState{events.Completed, events.Removed}
	}
	for _, state := range selection.States {
		if !state.Finished() && state != api.Failed && state != api.Succeeded {
			return problem.Invalid("states", "%.80q is not succeeded, failed, completed or removed", state)
		}
	}
	targets := in.Sent.Jobs
	if len(targets) == 0 {
		targets = []events.Target{in.ID.Target()}
	}
	slices.SortFunc(targets, func(a, b events.Target) int { return cmp.Compare(a.Proc, b.Proc) })
	next := 0
	for _, target := range targets {
		if target.Cluster != in.ID {
			return problem.Invalid("jobs", "%s is not of cluster %d", target, in.ID)
		}
		from, last := max(next, target.Proc), min(target.Last().Proc, api.MaxClusterJobs)
		if from > last {
			continue
		}
		selection.Target, next = events.Target{Cluster: in.ID, Proc: from, More: last - from}, last+1
		if err := joblist.Each(ctx, s.pool, s.pool.Now(), selection, again.Add); err != nil {
			return err
		}
	}
	return nil
}

// renewInputs has the jobs run their files as those are now: the given upload,
// or else the originals. It reports whether neither serves, so that they keep old copies.
func (s *Service) renewInputs(spec *api.ClusterSpec, given events.Digest) (stale bool) {
	uploaded := spec.Common.Inputs != "" || slices.ContainsFunc(spec.Jobs, func(entry api.JobSpec) bool { return entry.Inputs != "" })
	if given == "" && uploaded {
		first := spec.Jobs[0].Over(&spec.Common)
		to := events.LogDestination{Owner: first.Owner, SubmitHost: first.SubmitHost, FilesystemDomain: first.FilesystemDomain}
		s.pool.Replica.View(func(state *projection.State) {
			// Files that were uploaded without a domain may exist nowhere else.
			agent := state.FileAgent(projection.SubmitSide{LogDestination: to})
			stale = to.FilesystemDomain == "" || agent == nil || agent.Absent
		})
	}
	if !stale {
		spec.Common.Inputs = given
		for i := range spec.Jobs {
			spec.Jobs[i].Inputs = ""
		}
	}
	return stale
}

// transformed looks into the past only in a pool that has transforms.
func (s *Service) transformed(ctx context.Context, again *rules.Rerun, submission events.Seq) (*rules.Transformed, error) {
	var then, now []events.Transform
	if s.pool.Replica.View(func(state *projection.State) { now = state.Config.Admission.Transforms }); len(now) > 0 {
		m, err := s.pool.At(ctx, pool.AtInput{At: pool.Point{Point: when.Point{Seq: submission}, Given: true}})
		if err != nil {
			return nil, err
		}
		then = m.Past.Config.Admission.Transforms
	}
	return again.Transformed(then, now), nil
}
