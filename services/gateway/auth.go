package gateway

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// caller is who makes a request.
type caller struct {
	api.Identity
	// token is the hash of the token, and empty for a peer on the Unix socket.
	token   events.Digest
	expires time.Time
	// job says that the token is a running job's.
	job bool
	// seq is where the replica stood when the request came.
	seq events.Seq
}

// identify takes a token's word before that of the socket.
func (g *gateway) identify(c *call) (caller, error) {
	header := c.Request().Header.Get(echo.HeaderAuthorization)
	if local, ok := c.ctx.Value(peerKey{}).(peer); ok && header == "" {
		identity, err := local()
		return caller{Identity: identity, seq: g.Replica.Seq()}, err
	}
	scheme, secret, _ := strings.Cut(header, " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return caller{}, refuse(http.StatusUnauthorized, "there is no token: send the header Authorization: Bearer TOKEN")
	}
	hash := bearer.Hash(secret)
	who, valid := g.holder(hash)
	if who.Role == "" {
		// Another gateway may have issued it just now.
		if _, err := g.reachEnd(c.ctx); err != nil {
			return caller{}, logUnavailable(c.ctx, err)
		}
		who, valid = g.holder(hash)
	}
	switch {
	case valid:
		return who, nil
	case who.Role != "":
		return caller{}, errExpired()
	default:
		return caller{}, refuse(http.StatusUnauthorized, "the token is not one of this pool's, or was revoked")
	}
}

func (g *gateway) holder(hash events.Digest) (who caller, valid bool) {
	now := time.Now()
	g.Replica.View(func(state *projection.State) {
		var token projection.Token
		token, valid = state.Token(hash, now)
		who = caller{
			Identity: api.Identity{Name: token.Name, Role: token.Role},
			token:    hash, expires: token.ExpiresAt, job: token.ID == "", seq: state.Seq,
		}
	})
	return who, valid
}

// stands reports whether a token has not been revoked, whatever its expiry.
func stands(state *projection.State, token events.Digest) bool {
	_, valid := state.Token(token, time.Time{})
	return valid || token == ""
}

// actsFor refuses an agent's token for any host but its own.
func (c *caller) actsFor(host events.HostName) error {
	if c.Role == events.RoleAgent && events.HostName(c.Name) != host {
		return refuse(http.StatusForbidden, "the token is for the host %s, not %s", c.Name, host)
	}
	return nil
}
