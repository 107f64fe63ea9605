package access

import (
	"context"
	"net/http"
	"time"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// trustTime is how long tokens are taken without word that none has been revoked.
	trustTime = 5 * time.Second
	// confirmEvery is how often that word is asked for, and confirmTime how long it is waited for.
	confirmEvery = time.Second
	confirmTime  = 2 * time.Second
)

func (g *Guard) errCutOff() error {
	if g.log.Journal.Room() == store.NoRoom {
		return problem.New(http.StatusServiceUnavailable, "the disk that holds the pool's log is full on most servers, so this one cannot check a token")
	}
	return problem.New(http.StatusServiceUnavailable,
		"this server is cut off from the pool's log, so it cannot check a token: most of the pool's servers may be down")
}

// Run keeps asking whether the replica is current, until ctx ends. While it is
// not, no token is taken, and the streams of tokens end.
func (g *Guard) Run(ctx context.Context) {
	if g.alone {
		return
	}
	for tick := time.Tick(confirmEvery); ; {
		if !g.confirm(ctx) && !g.current() && ctx.Err() == nil {
			g.holds.endTokens(g.errCutOff())
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (g *Guard) current() bool {
	confirmed := g.confirmed.Load()
	return g.alone || confirmed != nil && time.Since(*confirmed) < trustTime
}

// confirm reports whether the replica has all that the pool had when it was called.
func (g *Guard) confirm(ctx context.Context) bool {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	err := g.log.Journal.Confirm(ctx)
	if err == nil {
		_, err = g.log.ReachEnd(ctx)
	}
	if err == nil {
		g.confirmed.Store(&asked)
	}
	return err == nil
}
