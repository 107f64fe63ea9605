// Package view turns a projection into what the API shows of it.
//
// It is pure: the same state and time give the same answer, which is what makes
// an answer about the past the one that the pool gave then. Nothing that it
// returns points to anything that a later event changes.
package view

import (
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Job shows a record's first job to a viewer. Only its owner and admins see its
// environment. Other users do not see its files' digests, against which a guess could be checked.
func Job(r *projection.Record, viewer api.Identity) api.Job {
	past := r.History()
	job := api.Job{
		ID: r.ID, JobSpec: r.Expanded(), WorkflowNode: r.Origin.WorkflowNode, State: r.State, Attempts: past.Starts,
		SubmittedAt: r.Origin.SubmittedAt.UTC(), StartedAt: past.StartedAt.UTC(), Usage: past.Usage,
	}
	if viewer.Role != events.RoleAdmin && (viewer.Role != events.RoleUser || viewer.Name != r.Origin.Owner) {
		job.Environment = nil
	}
	if past.Live != nil {
		job.Usage, job.MeasuredAt = past.Usage.Plus(past.Live.Usage), past.Live.At.UTC()
	}
	if past.Setbacks != nil {
		job.DueAt, job.Checkpoints, job.CheckpointedAt = past.Setbacks.DueAt.UTC(), past.Setbacks.Checkpoints, past.Setbacks.CheckpointedAt.UTC()
		if r.State == events.Idle {
			job.RetryAt = past.Setbacks.RetryAt.UTC()
		}
	}
	if r.State.Finished() {
		job.FinishedAt = r.Since.UTC()
	}
	if r.Hold != nil {
		job.HoldReason, job.HoldCode = r.Hold.Reason, r.Hold.Code
	}
	if exit := past.Exit; exit != nil && exit.Signal != 0 {
		job.ExitSignal = new(exit.Signal)
	} else if exit != nil {
		job.ExitCode = new(exit.Code)
	}
	left := slices.ContainsFunc(past.Nodes, func(p projection.Place) bool { return p.Artifacts != events.Artifacts{} })
	for _, node := range past.Nodes {
		job.Hosts, job.Slots = append(job.Hosts, node.Host), append(job.Slots, node.Slot)
		if left {
			job.Artifacts = append(job.Artifacts, node.Artifacts)
		}
	}
	if viewer.Role == events.RoleUser && viewer.Name != r.Origin.Owner {
		job.Inputs = ""
		for i := range job.Artifacts {
			a := &job.Artifacts[i]
			a.Stdout, a.Stderr, a.Outputs, a.Saved = "", "", "", ""
		}
	}
	return job
}

// Cluster shows a tally. A cluster is done once it has left the state.
func Cluster(t *projection.Tally, done bool) api.Cluster {
	return api.Cluster{
		ID: t.ID, Owner: t.Owner, BatchName: t.BatchName, SubmittedAt: t.SubmittedAt.UTC(), Total: t.Total,
		Idle: t.Idle, Running: t.Running, Held: t.Held, Completed: t.Completed, Failed: t.Failed, Removed: t.Removed,
		Done: done, WorkflowNode: t.WorkflowNode,
	}
}
