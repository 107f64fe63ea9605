package sdk

import (
	"context"
	"iter"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// JobFilter selects jobs. The zero value selects all, finished ones too.
type JobFilter struct {
	Owner events.UserName
	// States may have [api.Succeeded] and [api.Failed] too.
	States  []events.JobState
	Cluster events.ClusterID
	// Job, in place of Cluster, may also be one job or a range.
	Job events.Target
	// Constraint is a ClassAd expression that must be true of the job.
	Constraint  events.Expression
	NewestFirst bool
	// Queued leaves out the finished jobs, but for those that leave_in_queue keeps.
	Queued bool
}

// Jobs lists jobs in the order of their ids.
func (c *Client) Jobs(ctx context.Context, filter JobFilter, options ...ReadOption) iter.Seq2[api.Job, error] {
	return list[api.Job](ctx, c, get("/v1/jobs", options, filter.options()...))
}

func (f *JobFilter) options() []ReadOption {
	return []ReadOption{
		{"owner", string(f.Owner)},
		commaList("state", f.States),
		unlessZero("cluster", f.Cluster),
		onlyIf(f.Job.Cluster != 0, "job", f.Job.String()),
		{"constraint", string(f.Constraint)},
		onlyIf(f.NewestFirst, "order", "desc"),
		onlyIf(f.Queued, "queued", "true"),
	}
}

// Job returns one job, in the queue or finished.
func (c *Client) Job(ctx context.Context, id events.JobID, options ...ReadOption) (api.Job, error) {
	return answerOf[api.Job](ctx, c, get(jobPath(id.Target()), options))
}

// Why explains what a job is waiting for.
func (c *Client) Why(ctx context.Context, id events.JobID, options ...ReadOption) (api.Why, error) {
	return answerOf[api.Why](ctx, c, get(jobPath(id.Target())+"/why", options))
}

// ClusterFilter selects clusters. The zero value selects all that are not done.
type ClusterFilter struct {
	Owner events.UserName
}

// Clusters lists the clusters that are not done.
func (c *Client) Clusters(ctx context.Context, filter ClusterFilter, options ...ReadOption) iter.Seq2[api.Cluster, error] {
	return list[api.Cluster](ctx, c, get("/v1/clusters", options, ReadOption{"owner", string(filter.Owner)}))
}

// Cluster counts one cluster's jobs.
func (c *Client) Cluster(ctx context.Context, id events.ClusterID, options ...ReadOption) (api.Cluster, error) {
	return answerOf[api.Cluster](ctx, c, get(clusterPath(id), options))
}

// Hold keeps jobs from running until they are released, and stops those that
// run. The reason may be empty.
func (c *Client) Hold(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	return answerOf[api.Changed](ctx, c, transport.Request{
		Method: http.MethodPost, Path: jobPath(target) + "/hold", JSON: api.Reason{Reason: reason}, Repeatable: true,
	})
}

// Release lets held jobs run. It is never sent twice, because the repeat could
// undo a later hold.
func (c *Client) Release(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	return answerOf[api.Changed](ctx, c, transport.Request{
		Method: http.MethodPost, Path: jobPath(target) + "/release", JSON: api.Reason{Reason: reason},
	})
}

// Remove takes jobs out of the queue, and stops those that run.
func (c *Client) Remove(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	request := get(jobPath(target), nil, ReadOption{"reason", reason})
	request.Method = http.MethodDelete
	return answerOf[api.Changed](ctx, c, request)
}

// HoldNow is [Client.Hold] without the jobs' time to save their work. It also kills held jobs that are still stopping.
func (c *Client) HoldNow(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	request := get(jobPath(target)+"/hold", nil, ReadOption{"reason", reason}, ReadOption{"now", "true"})
	request.Method = http.MethodPost
	return answerOf[api.Changed](ctx, c, request)
}

// RemoveNow is to [Client.Remove] what [Client.HoldNow] is to a hold.
func (c *Client) RemoveNow(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	request := get(jobPath(target), nil, ReadOption{"reason", reason}, ReadOption{"now", "true"})
	request.Method = http.MethodDelete
	return answerOf[api.Changed](ctx, c, request)
}

// Dismiss lets go of completed jobs that leave_in_queue keeps. They stay in the history.
func (c *Client) Dismiss(ctx context.Context, target events.Target) (api.Changed, error) {
	return answerOf[api.Changed](ctx, c, transport.Request{Method: http.MethodPost, Path: jobPath(target) + "/dismiss"})
}

// Edit changes jobs in the queue. An attempt under way keeps what it has.
func (c *Client) Edit(ctx context.Context, target events.Target, edit api.JobEdit) (api.Changed, error) {
	if err := checkUTF8(edit); err != nil {
		return api.Changed{}, err
	}
	return answerOf[api.Changed](ctx, c, transport.Request{Method: http.MethodPatch, Path: jobPath(target), JSON: edit, Repeatable: true})
}

func jobPath(target events.Target) string { return "/v1/jobs/" + target.String() }

func clusterPath(id events.ClusterID) string { return "/v1/clusters/" + id.Target().String() }
