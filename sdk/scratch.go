package sdk

import (
	"context"
	"io"

	"github.com/roost-sched/roost/events"
)

// TailOptions say how much of a running job's file to read. The zero value is all that node 0 has in it now.
type TailOptions struct {
	// Node is the node of a parallel job.
	Node int
	// Last, if set, skips all but so many bytes.
	Last int64
	// Follow goes on until the job's processes are gone.
	Follow bool
	// Wait waits until the job runs.
	Wait bool
}

// Tail copies a file of a running job to w, and returns how many bytes that was. The
// path is within the job's working or scratch directory, or is /dev/stdout or /dev/stderr.
func (c *Client) Tail(ctx context.Context, id events.JobID, path string, w io.Writer, options TailOptions) (int64, error) {
	request := get(jobPath(id.Target())+"/scratch", nil, onlyIf(true, "path", path), unlessZero("node", options.Node),
		unlessZero("last", options.Last), onlyIf(options.Follow, "follow", "true"), onlyIf(options.Wait, "wait", "true"))
	if options.Follow || options.Wait {
		request.Wait = streamHeartbeat
	}
	response, err := c.stream(ctx, request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	copied, err := io.Copy(w, response.Body)
	return copied, typed(err)
}
