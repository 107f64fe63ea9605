// Package sdk is the Go client of a Roost pool.
//
// A [Client] knows one or more of the pool's servers, and moves between them as
// they fail. It repeats a call, for about ten seconds, only where that cannot do
// a thing twice. Calls that wait or follow ride out an outage of any length,
// until their context ends. A pool that the client has never reached is
// reported at once.
//
// Lists and events are iterators. One that fails yields the error and stops.
package sdk

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"github.com/roost-sched/roost/internal/transport"
)

// Config says where a pool is and how to sign in to it.
type Config struct {
	// URLs are the servers: http://HOST:PORT, https://HOST:PORT or
	// unix:///PATH. An entry may be a comma list.
	URLs []string
	// Token is not needed on a Unix socket.
	Token string
	// CAFile holds PEM certificates to trust in place of the system's.
	CAFile string
	// AllowCleartext lets the token go to an http URL of another machine.
	AllowCleartext bool
	// Dial, if set, opens every connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Logger, if set, is warned of an outage that a call is waiting out.
	Logger *slog.Logger
}

// Client talks to one pool. It is safe for concurrent use.
type Client struct {
	http   *transport.Client
	logger *slog.Logger
}

// New returns a client. It opens no connection yet.
func New(config Config) (*Client, error) {
	conn, err := transport.New(transport.Config{
		URLs: config.URLs, Token: config.Token, CAFile: config.CAFile, AllowCleartext: config.AllowCleartext, Dial: config.Dial,
	})
	if err != nil {
		return nil, err
	}
	c := &Client{http: conn, logger: config.Logger}
	if c.logger == nil {
		c.logger = slog.New(slog.DiscardHandler)
	}
	return c, nil
}

// FromEnv returns a client of the pool that the roost command would use. See [Config.WithEnv].
func FromEnv() (*Client, error) {
	config, err := Config{}.WithEnv()
	if err != nil {
		return nil, err
	}
	return New(config)
}

// URLs returns the addresses of the client's servers.
func (c *Client) URLs() []string { return c.http.URLs() }

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.Close() }

func (c *Client) call(ctx context.Context, request transport.Request, answer any) error {
	return typed(c.http.JSON(ctx, request, answer))
}

func (c *Client) stream(ctx context.Context, request transport.Request) (*http.Response, error) {
	response, err := c.http.Stream(ctx, request)
	return response, typed(err)
}

func answerOf[T any](ctx context.Context, c *Client, request transport.Request) (T, error) {
	var answer T
	err := c.call(ctx, request, &answer)
	return answer, err
}
