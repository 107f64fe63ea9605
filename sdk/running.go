package sdk

import (
	"context"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Vacate evicts running jobs, which are queued again. It is never sent twice, because the repeat could evict the next attempt.
func (c *Client) Vacate(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	return c.actOnRunning(ctx, target, "vacate", ReadOption{"reason", reason})
}

// VacateNow is [Client.Vacate] without the jobs' time to save their work.
func (c *Client) VacateNow(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	return c.actOnRunning(ctx, target, "vacate", ReadOption{"reason", reason}, ReadOption{"now", "true"})
}

// Suspend has running jobs paused in their slots. They show as suspended once their hosts have done so.
func (c *Client) Suspend(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	return c.actOnRunning(ctx, target, "suspend", ReadOption{"reason", reason})
}

// Continue undoes [Client.Suspend]. A job that its host's policy suspends stays so.
func (c *Client) Continue(ctx context.Context, target events.Target, reason string) (api.Changed, error) {
	return c.actOnRunning(ctx, target, "continue", ReadOption{"reason", reason})
}

func (c *Client) actOnRunning(ctx context.Context, target events.Target, action string, options ...ReadOption) (api.Changed, error) {
	request := get(jobPath(target)+"/"+action, nil, options...)
	request.Method = http.MethodPost
	return answerOf[api.Changed](ctx, c, request)
}
