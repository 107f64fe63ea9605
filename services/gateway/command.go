package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// writeTime is how long a request waits for a log or a replica that does not move.
const writeTime = 5 * time.Second

// do has the controller carry out a command as the caller, and returns once the replica holds it.
func (g *gateway) do(c *call, command *rules.Command) (rules.Result, error) {
	command.By = rules.Caller(c.caller.Identity)
	result, err := g.Bus.Do(c.ctx, command)
	if err != nil {
		return result, err
	}
	return result, g.await(c.ctx, result.Seq)
}

// await waits until the replica holds an event that is in the log.
func (g *gateway) await(ctx context.Context, seq events.Seq) error {
	if g.Replica.Seq() >= seq {
		return nil
	}
	// A large commit takes a while to apply, and giving up on it would invite a repeat.
	patience, cancel := context.WithTimeout(ctx, 6*writeTime)
	defer cancel()
	if err := g.Replica.Wait(patience, seq); err == nil || ctx.Err() != nil {
		return err
	}
	return refuse(http.StatusServiceUnavailable, "event %d is stored, but this server has fallen behind the log and cannot show it yet", seq)
}
