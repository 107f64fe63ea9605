package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// collect copies what a job printed to the outbox, and names it in the artifacts.
func (a *agent) collect(run hostapi.RunID, j job, artifacts *events.Artifacts) error {
	for _, stream := range hostapi.Streams() {
		printed := j.Printed(stream)
		if printed == nil {
			continue
		}
		path := a.results.outputPath(run, stream)
		digest, err := copyAndHash(path, io.NewSectionReader(printed, 0, math.MaxInt64))
		if err := errors.Join(err, printed.Close()); err != nil {
			_ = os.Remove(path)
			return err
		}
		*stream.Artifact(artifacts) = digest
	}
	return nil
}

func copyAndHash(path string, from io.Reader) (events.Digest, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), from)
	return events.Digest(hex.EncodeToString(hash.Sum(nil))), errors.Join(err, file.Close())
}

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
