// Package bus carries requests to the leading controller, wherever it runs.
//
// A request goes over NATS, or by a direct call while the leader is in this
// process. It is sent again only where it is certain that no controller took it.
package bus

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	// patience is how long a command waits for a controller and its answer.
	patience = 5 * time.Second
	// signPatience is that of requests which need no write to the log.
	signPatience = 2 * time.Second
	// entriesPerSecond gives a large submission more time.
	entriesPerSecond = 10_000
	retryPause       = 20 * time.Millisecond
)

var errNotTaken = errors.New("no controller took the request")

// Request is a command, a sign of life, or, if empty, a ping.
type Request struct {
	Command *rules.Command `json:"command,omitempty"`
	// Host and Session are an agent's sign of life.
	Host    events.HostName  `json:"host,omitempty"`
	Session events.SessionID `json:"session,omitempty"`
	// Dedicated is the dedicated scheduler's. Its name on the wire is that of the
	// exchange, so that no room waits for one that would not understand a turn.
	Dedicated bool `json:"allocates_turns,omitempty"`
}

// Reply answers a request.
type Reply struct {
	Result  rules.Result `json:"result"`
	Refusal *rules.Error `json:"refusal,omitempty"`
}

// Handler takes a request, and calls reply at most once, then or later. It
// returns false if it has stopped leading and did not take it.
type Handler func(request *Request, reply func(Reply)) bool

// Client is a process's end of the bus. It is safe for concurrent use.
type Client struct {
	conn  *nats.Conn
	local atomic.Pointer[Handler]
	full  func() bool
}

// New returns a client on a connection.
func New(conn *nats.Conn) *Client { return &Client{conn: conn} }

// Do returns once a command's events are durable. Unless ctx ends, its errors
// are of type [*rules.Error]. The command must not be changed afterwards.
func (c *Client) Do(ctx context.Context, command *rules.Command) (rules.Result, error) {
	limit := patience
	if command.Submit != nil {
		limit += time.Duration(len(command.Submit.Spec.Jobs)/entriesPerSecond) * time.Second
	}
	return c.send(ctx, &Request{Command: command}, limit)
}

// Heartbeat returns nil once the leader has renewed a host's lease. A session
// that the pool does not know is a Conflict.
func (c *Client) Heartbeat(ctx context.Context, host events.HostName, session events.SessionID) error {
	_, err := c.send(ctx, &Request{Host: host, Session: session}, signPatience)
	return err
}

// Ping returns nil if a submission would be accepted now.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.send(ctx, &Request{}, signPatience)
	return err
}

// Attend tells the leader that a dedicated scheduler is at work.
func (c *Client) Attend(ctx context.Context) error {
	_, err := c.send(ctx, &Request{Dedicated: true}, signPatience)
	return err
}

func (c *Client) send(ctx context.Context, request *Request, limit time.Duration) (rules.Result, error) {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var reply *Reply
	var taken bool
	_ = retry.While(bounded, retryPause, retry.Always, func() error {
		if reply, taken = c.try(bounded, request); reply == nil && !taken {
			return errNotTaken
		}
		return nil
	})
	switch {
	case reply != nil && reply.Refusal != nil:
		return rules.Result{}, c.explain(reply.Refusal, request, true)
	case reply != nil:
		return reply.Result, nil
	case ctx.Err() != nil:
		return rules.Result{}, ctx.Err()
	case taken:
		return rules.Result{}, c.explain(Unconfirmed(), request, true)
	}
	leaderless := &rules.Error{Kind: rules.Unavailable, Message: "no controller is leading the pool: most of its servers may be down"}
	return rules.Result{}, c.explain(leaderless, request, false)
}

// Unconfirmed is the refusal of a request whose outcome is unknown.
func Unconfirmed() *rules.Error {
	return &rules.Error{
		Kind:    rules.Unavailable,
		Message: "the controller did not confirm the request, which may yet take effect: most of the pool's servers may be down",
	}
}

// try returns the reply, or else whether a controller may have taken the request.
func (c *Client) try(ctx context.Context, request *Request) (reply *Reply, taken bool) {
	if ctx.Err() != nil {
		return nil, false
	}
	handler := c.local.Load()
	if handler == nil {
		return c.ask(ctx, request)
	}
	replies := make(chan Reply, 1)
	if !(*handler)(request, func(r Reply) { replies <- r }) {
		return nil, false
	}
	select {
	case r := <-replies:
		return &r, true
	case <-ctx.Done():
		return nil, true
	}
}
