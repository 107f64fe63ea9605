package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// JobLog yields the entries that a cluster's job event logs should have by now,
// whether or not an agent has written them. Each job's are in order.
func (c *Client) JobLog(ctx context.Context, id events.ClusterID) iter.Seq2[api.JobLogEntry, error] {
	return func(yield func(api.JobLogEntry, error) bool) {
		request := get(clusterPath(id)+"/log", nil)
		// The server replays the pool's log for the answer.
		request.Wait = 5 * time.Minute
		response, err := c.stream(ctx, request)
		if err != nil {
			yield(api.JobLogEntry{}, err)
			return
		}
		defer response.Body.Close()
		for decoder := json.NewDecoder(response.Body); err == nil; {
			var entry api.JobLogEntry
			if err = decoder.Decode(&entry); errors.Is(err, io.EOF) || !yield(entry, typed(err)) {
				return
			}
		}
	}
}
