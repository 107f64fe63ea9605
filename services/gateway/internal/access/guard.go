// Package access says who makes a request, for as long as the request lasts.
package access

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Guard knows who makes each request, and ends the open ones whose tokens end.
type Guard struct {
	log   *pool.Log
	holds holds
	alone bool
	// confirmed is when the replica was last known to be current.
	confirmed atomic.Pointer[time.Time]
}

// NewGuard returns a guard that follows the log's tokens. If its server is
// alone, no other can revoke one.
func NewGuard(log *pool.Log, alone bool) *Guard {
	g := &Guard{log: log, alone: alone}
	log.Replica.Observe(g.holds.review)
	return g
}

// Caller is who makes a request.
type Caller struct {
	api.Identity
	// token is the hash of the token, and empty for a peer on the Unix socket.
	token   events.Digest
	expires time.Time
	// job says that the token is a running job's.
	job bool
	// byToken says that the caller's access ends with their last token, and lapsed that it has.
	byToken, lapsed bool
	// Domain is the filesystem domain that an agent's token names, if any.
	Domain string
	// Seq is where the replica stood when the request came.
	Seq events.Seq
}

// HasToken reports whether a secret is the token that the caller sent.
func (c *Caller) HasToken(secret string) bool {
	return c.token == bearer.Hash(strings.TrimSpace(secret))
}

// Identify takes a token's word before that of the socket.
func (g *Guard) Identify(request *http.Request) (Caller, error) {
	ctx, header := request.Context(), request.Header.Get("Authorization")
	if local, ok := ctx.Value(peerKey{}).(peer); ok && header == "" {
		identity, err := local()
		return Caller{Identity: identity, Seq: g.log.Replica.Seq()}, err
	}
	scheme, secret, _ := strings.Cut(header, " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return Caller{}, problem.New(http.StatusUnauthorized, "there is no token: send the header Authorization: Bearer TOKEN")
	}
	if !g.current() && !g.confirm(ctx) {
		return Caller{}, g.errCutOff()
	}
	hash := bearer.Hash(secret)
	who, valid := g.holder(hash)
	if who.Role == "" {
		// Another gateway may have issued it just now.
		if _, err := g.log.ReachEnd(ctx); err != nil {
			return Caller{}, problem.LogUnavailable(ctx, err)
		}
		who, valid = g.holder(hash)
	}
	switch {
	case who.lapsed:
		return Caller{}, problem.New(http.StatusUnauthorized, "the job's owner has lost access to the pool")
	case valid:
		return who, nil
	case who.Role != "":
		return Caller{}, errExpired()
	default:
		return Caller{}, problem.New(http.StatusUnauthorized, "the token is not one of this pool's, or was revoked")
	}
}

func (g *Guard) holder(hash events.Digest) (who Caller, valid bool) {
	now := time.Now()
	g.log.Replica.View(func(state *projection.State) {
		var token projection.Token
		token, valid = state.Token(hash, now)
		who = Caller{
			Identity: api.Identity{Name: token.Name, Role: token.Role},
			token:    hash, expires: token.ExpiresAt, job: token.ID == "", Seq: state.Seq, Domain: token.FilesystemDomain, byToken: true,
		}
		if j := token.Job; j != nil {
			// A job that is held may take its vacate time to stop.
			who.byToken, who.lapsed = j.Cluster.Terms().ByToken, j.Hold != nil && j.Hold.Code == events.HoldNoAccess
		}
	})
	return who, valid
}

// stands reports whether a token has not been revoked, whatever its expiry.
func stands(state *projection.State, token events.Digest) bool {
	_, valid := state.Token(token, time.Time{})
	return valid || token == ""
}

// ActsFor refuses an agent's token for any host but its own.
func (c *Caller) ActsFor(host events.HostName) error {
	if c.Role == events.RoleAgent && events.HostName(c.Name) != host {
		return problem.New(http.StatusForbidden, "the token is for the host %s, not %s", c.Name, host)
	}
	return nil
}

// ReadsOutputOf refuses a caller who may not read what a job printed or returned.
func (c *Caller) ReadsOutputOf(id events.JobID, owner events.UserName) error {
	if c.Role == events.RoleUser && c.Name != owner {
		return problem.New(http.StatusForbidden, "job %s belongs to %s, and only its owner may read its output", id, owner)
	}
	return nil
}

// KeepsTokens refuses a user who came with a token. With one that could make
// others, revoking it would end nothing.
func (c *Caller) KeepsTokens() error {
	if c.Role == events.RoleUser && c.token != "" {
		return problem.New(http.StatusForbidden, "a user's token may not make, list or revoke tokens; do that on a server's machine, through its socket")
	}
	return nil
}

// ByToken reports whether the caller has access only for as long as they have a token.
func (c *Caller) ByToken() bool { return c.byToken }
