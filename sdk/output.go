package sdk

import (
	"context"
	"io"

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
	// Offset is how many bytes to skip.
	Offset int64
	// Follow goes on until the job has finished. If the job runs again, the
	// new attempt's output follows from its beginning.
	Follow bool
}

// Output copies what a job printed to w, and returns how many bytes that was.
// It resumes across a lost connection or server.
func (c *Client) Output(ctx context.Context, id events.JobID, w io.Writer, options OutputOptions) (int64, error) {
	path := jobPath(id.Target()) + "/stdout"
	if options.Stderr {
		path = jobPath(id.Target()) + "/stderr"
	}
	return c.resume(ctx, w, options.Follow, func(copied int64) transport.Request {
		request := get(path, nil,
			unlessZero("node", options.Node), unlessZero("offset", options.Offset+copied), onlyIf(options.Follow, "follow", "true"))
		if options.Follow {
			request.Wait = streamHeartbeat
		}
		return request
	})
}
