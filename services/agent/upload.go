package agent

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// upload puts a result's output in the pool's file store. The result stops
// naming what can never get there. After an error it may be called again.
func (a *agent) upload(ctx context.Context, kept result) (result, error) {
	outcome := *kept.Result
	kept.Result = &outcome
	for _, stream := range hostapi.Streams() {
		digest := stream.Artifact(&outcome.Artifacts)
		if *digest == "" {
			continue
		}
		path := a.results.outputPath(kept.Run, stream)
		info, err := os.Stat(path)
		if err != nil {
			continue // The pool acknowledged this result before a restart.
		}
		err = a.client.JSON(ctx, transport.Request{
			Method: http.MethodPut, Path: "/v1/files/" + string(*digest),
			Query: url.Values{"owner": {string(kept.Owner)}, "printed": {"true"}},
			Body:  func() (io.ReadCloser, error) { return os.Open(path) }, Length: info.Size(), Patience: oneRound,
		}, nil)
		if status := transport.Status(err); status/100 == 4 && status != http.StatusUnauthorized && !transport.Temporary(err) {
			a.Logger.Warn("the pool does not take a job's output", "run", kept.Run, "error", err)
			*digest = ""
			_ = os.Remove(path)
		} else if err != nil {
			return kept, err
		}
	}
	return kept, nil
}
