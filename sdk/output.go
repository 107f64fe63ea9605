package sdk

import (
	"context"
	"io"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// OutputOptions say which of a job's output to read. The zero value is all
// that node 0 has written to its standard output so far.
type OutputOptions struct {
	// Stderr reads standard error in its place.
	Stderr bool
	// Node is the node of a parallel job.
	Node int
	// Attempt reads only that attempt, counted from 1, in place of the latest.
	Attempt int
	// Offset is how many bytes to skip.
	Offset int64
	// Follow goes on until the job has finished. If the job runs again, the
	// new attempt's output follows from its beginning. With Attempt, it goes on
	// until that one is over.
	Follow bool
}

// Output copies what a job printed to w, and returns how many bytes that was.
// It resumes across a lost connection or server.
func (c *Client) Output(ctx context.Context, id events.JobID, w io.Writer, options OutputOptions) (int64, error) {
	if !options.Follow || options.Attempt != 0 {
		return c.output(ctx, id, w, options)
	}
	// Each request names its attempt, because an offset means nothing in another.
	job, err := c.Job(ctx, id)
	var total int64
	for options.Attempt = max(job.Attempts, 1); err == nil; options.Attempt, options.Offset = options.Attempt+1, 0 {
		var copied int64
		copied, err = c.output(ctx, id, w, options)
		if total += copied; err != nil {
			break
		}
		if job, err = c.jobThroughOutage(ctx, id); job.State.Finished() && job.Attempts <= options.Attempt {
			break
		}
	}
	return total, err
}

func (c *Client) jobThroughOutage(ctx context.Context, id events.JobID) (api.Job, error) {
	for trouble := (outage{client: c, endless: true, worked: true}); ; {
		var job api.Job
		err := c.http.JSON(ctx, get(jobPath(id.Target()), nil), &job)
		if err == nil {
			return job, nil
		}
		if err = trouble.endure(ctx, err); err != nil {
			return api.Job{}, err
		}
	}
}

func (c *Client) output(ctx context.Context, id events.JobID, w io.Writer, options OutputOptions) (int64, error) {
	path := jobPath(id.Target()) + "/stdout"
	if options.Stderr {
		path = jobPath(id.Target()) + "/stderr"
	}
	return c.resume(ctx, w, options.Follow, func(copied int64) transport.Request {
		request := get(path, nil, unlessZero("node", options.Node), unlessZero("attempt", options.Attempt),
			unlessZero("offset", options.Offset+copied), onlyIf(options.Follow, "follow", "true"))
		if options.Follow {
			request.Wait = streamHeartbeat
		}
		return request
	})
}
