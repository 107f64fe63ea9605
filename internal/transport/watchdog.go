package transport

import (
	"context"
	"errors"
	"net/http"
	"time"
)

var (
	errSilent   = errors.New("the server does not answer")
	errNotReady = errors.New("the server has lost touch with the pool")
)

// timing says how soon a silent server is given up.
type timing struct {
	// quiet is the silence after which a server is probed.
	quiet time.Duration
	// probe is the time that it then has to answer.
	probe time.Duration
}

// timingFor is hasty only where there is another server to go to.
func timingFor(servers int) timing {
	if servers > 1 {
		return timing{quiet: 1500 * time.Millisecond, probe: 2 * time.Second}
	}
	return timing{quiet: 2 * time.Second, probe: 7 * time.Second}
}

// watch abandons a call whose server is paused or cut off. A time limit cannot
// tell that from a long poll or a large upload, so it asks the server aside.
// The watch lasts until ctx ends.
func (c *Client) watch(ctx context.Context, s *server, wait time.Duration, abandon context.CancelCauseFunc) {
	quiet, path := c.timing.quiet, "/healthz"
	if len(c.servers) == 1 {
		quiet += wait
	} else if wait > 0 {
		// A server that is cut off from its peers would leave the caller waiting for old news.
		path = "/readyz"
	}
	timer := time.NewTimer(quiet)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if silence := time.Since(*s.heard.Load()); silence < quiet {
			timer.Reset(quiet - silence)
			continue
		}
		_, err, _ := s.probes.Do(path, func() (any, error) { return nil, s.probe(ctx, path, c.timing.probe) })
		if err != nil {
			abandon(err)
			return
		}
		timer.Reset(quiet)
	}
}

// probe returns why the server should be left, or nil. If ctx ends first, it
// has learnt nothing against the server.
func (s *server) probe(ctx context.Context, path string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base+path, nil)
	if err != nil {
		return err
	}
	response, err := s.http.RoundTrip(request) //nolint:bodyclose // discard closes it.
	if errors.Is(ctx.Err(), context.Canceled) && err != nil {
		return nil
	} else if err != nil {
		return errSilent
	}
	defer discard(response.Body)
	if path == "/readyz" && response.StatusCode == http.StatusServiceUnavailable {
		return errNotReady
	}
	s.hear()
	return nil
}
