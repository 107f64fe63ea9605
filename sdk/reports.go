package sdk

import (
	"context"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// Ranges returns the ids of the jobs that a filter selects, in order, as few ranges.
func (c *Client) Ranges(ctx context.Context, filter JobFilter, options ...ReadOption) (ranges []events.JobRange, _ error) {
	filter.NewestFirst = false
	for jobs, err := range list[events.JobRange](ctx, c, get("/v1/ranges", options, filter.options()...)) {
		if err != nil {
			return nil, err
		}
		ranges = events.AppendRange(ranges, jobs)
	}
	return ranges, nil
}

// Rerun queues finished jobs of a cluster again, as a new cluster. Each keeps its $(Process).
func (c *Client) Rerun(ctx context.Context, id events.ClusterID, rerun api.Rerun, options ...SubmitOption) (api.Submitted, error) {
	return c.submit(ctx, transport.Request{Path: clusterPath(id) + "/rerun", JSON: rerun}, options)
}

// ReportFilter narrows a report. The zero value leaves no job out.
type ReportFilter struct {
	States     []events.JobState
	Constraint events.Expression
}

// Report tells what a cluster's jobs, or a range of them, asked for and used. That of a workflow is of its nodes.
func (c *Client) Report(ctx context.Context, target events.Target, filter ReportFilter, options ...ReadOption) (api.Report, error) {
	return answerOf[api.Report](ctx, c, get(jobPath(target)+"/report", options,
		commaList("state", filter.States), ReadOption{"constraint", string(filter.Constraint)}))
}

// OwnerUsage adds up an owner's jobs that are in the queue, or have finished since a time.
// The defaults are the caller, and 30 days ago.
func (c *Client) OwnerUsage(ctx context.Context, owner events.UserName, since time.Time) (api.OwnerUsage, error) {
	return answerOf[api.OwnerUsage](ctx, c, get("/v1/usage", nil,
		ReadOption{"owner", string(owner)}, onlyIf(!since.IsZero(), "since", since.UTC().Format(time.RFC3339Nano))))
}
