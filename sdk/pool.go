package sdk

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// Ready returns nil if a server would accept a job now. It asks each server once.
func (c *Client) Ready(ctx context.Context) error {
	return c.call(ctx, transport.Request{Path: "/readyz", Patience: -1}, nil)
}

// PoolConfig returns the configuration that the pool decides by.
func (c *Client) PoolConfig(ctx context.Context) (events.PoolConfig, error) {
	return answerOf[events.PoolConfig](ctx, c, get("/v1/config", nil))
}

// Hosts lists the execute hosts.
func (c *Client) Hosts(ctx context.Context, options ...ReadOption) iter.Seq2[api.Host, error] {
	return list[api.Host](ctx, c, get("/v1/hosts", options))
}

// Host returns one host.
func (c *Client) Host(ctx context.Context, name events.HostName, options ...ReadOption) (api.Host, error) {
	return answerOf[api.Host](ctx, c, get(hostPath(name), options))
}

// Drain keeps new jobs off a host.
func (c *Client) Drain(ctx context.Context, name events.HostName, drain api.Drain) (api.Host, error) {
	return answerOf[api.Host](ctx, c, transport.Request{Method: http.MethodPost, Path: hostPath(name) + "/drain", JSON: drain, Repeatable: true})
}

// Undrain undoes [Client.Drain].
func (c *Client) Undrain(ctx context.Context, name events.HostName) (api.Host, error) {
	return answerOf[api.Host](ctx, c, transport.Request{Method: http.MethodPost, Path: hostPath(name) + "/undrain", Repeatable: true})
}

// DrainPool keeps new jobs off every host, also those that join before the drain ends.
func (c *Client) DrainPool(ctx context.Context, drain api.Drain) error {
	return c.call(ctx, transport.Request{Method: http.MethodPost, Path: "/v1/drain", JSON: drain, Repeatable: true}, nil)
}

// UndrainPool undoes [Client.DrainPool], and every host's own drain.
func (c *Client) UndrainPool(ctx context.Context) error {
	return c.call(ctx, transport.Request{Method: http.MethodPost, Path: "/v1/undrain", Repeatable: true}, nil)
}

// RemoveHost takes an absent host out of the pool.
func (c *Client) RemoveHost(ctx context.Context, name events.HostName) error {
	return c.call(ctx, transport.Request{Method: http.MethodDelete, Path: hostPath(name)}, nil)
}

func hostPath(name events.HostName) string { return "/v1/hosts/" + url.PathEscape(string(name)) }

// SlotFilter selects slots. The zero value selects all.
type SlotFilter struct {
	Host events.HostName
	// Constraint is a ClassAd expression that must be true of the slot.
	Constraint events.Expression
}

// Slots lists slots and their pieces.
func (c *Client) Slots(ctx context.Context, filter SlotFilter, options ...ReadOption) iter.Seq2[api.Slot, error] {
	return list[api.Slot](ctx, c, get("/v1/slots", options,
		ReadOption{"host", string(filter.Host)}, ReadOption{"constraint", string(filter.Constraint)}))
}

// Limits lists the concurrency limits.
func (c *Client) Limits(ctx context.Context, options ...ReadOption) iter.Seq2[api.Limit, error] {
	return list[api.Limit](ctx, c, get("/v1/limits", options))
}

// SetLimit sizes a concurrency limit.
func (c *Client) SetLimit(ctx context.Context, name events.LimitName, limit events.Amount) (api.Limit, error) {
	return answerOf[api.Limit](ctx, c, transport.Request{
		Method: http.MethodPut, Path: "/v1/limits/" + url.PathEscape(string(name)), JSON: api.LimitChange{Limit: limit},
	})
}

// Users lists users and accounting groups, as fair share sees them.
func (c *Client) Users(ctx context.Context, options ...ReadOption) iter.Seq2[api.User, error] {
	return list[api.User](ctx, c, get("/v1/users", options))
}

// SetFactor gives a user or an accounting group a priority factor. A larger one is a smaller share.
func (c *Client) SetFactor(ctx context.Context, name events.UserName, factor float64) (api.User, error) {
	return c.ChangeUser(ctx, name, api.UserChange{Factor: factor})
}

// ChangeUser sets a priority factor, a user's ceilings, or both.
func (c *Client) ChangeUser(ctx context.Context, name events.UserName, change api.UserChange) (api.User, error) {
	return answerOf[api.User](ctx, c, transport.Request{
		Method: http.MethodPut, Path: "/v1/users/" + url.PathEscape(string(name)), JSON: change,
	})
}
