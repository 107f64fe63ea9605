package access

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// holds are the open streams and long polls. Each must end when its token does.
type holds struct {
	mu sync.Mutex
	// ofJobs are held by jobs' tokens, which end with no event of their own.
	ofJobs, others map[*hold]struct{}
	stopped        bool
}

type hold struct {
	token  events.Digest
	cancel context.CancelCauseFunc
	writer http.ResponseWriter
}

// end also frees a handler that is writing to a client that does not read.
func (h *hold) end(cause error) {
	h.cancel(cause)
	_ = http.NewResponseController(h.writer).SetWriteDeadline(time.Now().Add(time.Second))
}

func errStopping() error { return problem.New(http.StatusServiceUnavailable, "the server is stopping") }
func errRevoked() error  { return problem.New(http.StatusUnauthorized, "the token was revoked") }
func errExpired() error  { return problem.New(http.StatusUnauthorized, "the token has expired") }

// Hold returns a request's context that also ends with its token or the server, with the
// refusal as its cause.
func (g *Guard) Hold(ctx context.Context, who *Caller, w http.ResponseWriter) (_ context.Context, release func()) {
	h := &hold{token: who.token, writer: w}
	ctx, h.cancel = context.WithCancelCause(ctx)
	g.log.Replica.View(func(state *projection.State) {
		g.holds.add(h, who.job)
		if !stands(state, h.token) {
			h.cancel(errRevoked())
		}
	})
	stopTimer := func() bool { return false }
	if !who.expires.IsZero() {
		stopTimer = time.AfterFunc(time.Until(who.expires), func() { h.cancel(errExpired()) }).Stop
	}
	return ctx, func() {
		stopTimer()
		g.holds.remove(h)
		h.cancel(nil)
	}
}

func (hs *holds) add(h *hold, ofJob bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.others == nil {
		hs.ofJobs, hs.others = map[*hold]struct{}{}, map[*hold]struct{}{}
	}
	switch {
	case hs.stopped:
		h.cancel(errStopping())
	case ofJob:
		hs.ofJobs[h] = struct{}{}
	default:
		hs.others[h] = struct{}{}
	}
}

func (hs *holds) remove(h *hold) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	delete(hs.ofJobs, h)
	delete(hs.others, h)
}

// review ends the holds whose tokens a commit ended.
func (hs *holds) review(applied *replica.Applied) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	check := func(set map[*hold]struct{}) {
		for h := range set {
			if !stands(applied.State, h.token) {
				h.end(errRevoked())
				delete(set, h)
			}
		}
	}
	check(hs.ofJobs)
	if slices.ContainsFunc(applied.Events, func(e events.Event) bool { return e.Type == events.TypeTokenRevoked }) {
		check(hs.others)
	}
}

// endTokens ends all holds but those of peers on the socket.
func (hs *holds) endTokens(cause error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, set := range []map[*hold]struct{}{hs.ofJobs, hs.others} {
		for h := range set {
			if h.token != "" {
				h.end(cause)
				delete(set, h)
			}
		}
	}
}

// Stop ends all holds, and those that come later.
func (g *Guard) Stop() {
	hs := &g.holds
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.stopped = true
	for _, set := range []map[*hold]struct{}{hs.ofJobs, hs.others} {
		for h := range set {
			h.end(errStopping())
		}
	}
}
