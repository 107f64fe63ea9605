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

const whoamiPath = "/v1/whoami"

// WhoAmI returns who the pool takes this client for.
func (c *Client) WhoAmI(ctx context.Context) (api.Identity, error) {
	return answerOf[api.Identity](ctx, c, get(whoamiPath, nil))
}

// CreateToken issues a token. Only this answer holds its secret.
func (c *Client) CreateToken(ctx context.Context, request api.TokenRequest) (api.Token, error) {
	return answerOf[api.Token](ctx, c, transport.Request{Method: http.MethodPost, Path: "/v1/tokens", JSON: request})
}

// Tokens lists tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[api.Token, error] {
	return list[api.Token](ctx, c, get("/v1/tokens", nil))
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, id events.TokenID) error {
	return c.call(ctx, transport.Request{Method: http.MethodDelete, Path: "/v1/tokens/" + url.PathEscape(string(id))}, nil)
}
