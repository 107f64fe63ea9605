package sdk

import (
	"context"
	"io"

	"github.com/roost-sched/roost/events"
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
	// Follow goes on until the job has finished.
	Follow bool
}

// Output copies what a job printed to w, and returns how many bytes that was.
// It resumes across a lost connection or server.
func (c *Client) Output(ctx context.Context, id events.JobID, w io.Writer, options OutputOptions) (int64, error) {
	var total int64
	trouble := outage{client: c, endless: options.Follow}
	for {
		copied, err := c.copyOutput(ctx, id, w, options, &trouble)
		total += copied
		options.Offset += copied
		if err == nil {
			return total, nil
		}
		if copied > 0 {
			trouble.over()
		}
		if err = trouble.endure(ctx, err); err != nil {
			return total, err
		}
	}
}

func (c *Client) copyOutput(ctx context.Context, id events.JobID, w io.Writer, options OutputOptions, trouble *outage) (int64, error) {
	path := jobPath(id.Target()) + "/stdout"
	if options.Stderr {
		path = jobPath(id.Target()) + "/stderr"
	}
	request := get(path, nil, unlessZero("node", options.Node), unlessZero("offset", options.Offset), onlyIf(options.Follow, "follow", "true"))
	if options.Follow {
		request.Wait = streamHeartbeat
	}
	response, err := c.http.Stream(ctx, request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	trouble.worked = true
	return io.Copy(w, response.Body)
}
