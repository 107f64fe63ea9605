package gateway

import (
	"net/http"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (g *gateway) tokenRoutes() []route {
	return []route{
		answers(operation{pattern: "POST /v1/tokens", id: "issue-token", summary: "Make a token", status: http.StatusCreated}, g.issueToken),
		lists(operation{pattern: "GET /v1/tokens", id: "list-tokens", summary: "List tokens, without their secrets", who: auditors}, g.listTokens),
		answers(operation{pattern: "DELETE /v1/tokens/{id}", id: "revoke-token", summary: "Revoke a token"}, g.revokeToken),
		answers(operation{pattern: "GET /v1/whoami", id: "whoami", summary: "Show who the caller is", who: members},
			func(c *call, _ *struct{}) (api.Identity, error) { return c.caller.Identity, nil }),
	}
}

type issueTokenInput struct {
	Request api.TokenRequest `body:"required"`
}

func (g *gateway) issueToken(c *call, in *issueTokenInput) (api.Token, error) {
	if in.Request.ExpiresIn < 0 {
		return api.Token{}, invalid("expires_in_s", "it cannot be negative")
	}
	secret := bearer.New()
	issued := projection.Token{IssuedAt: time.Now(), TokenIssued: *bearer.Issue(secret, in.Request.Name, in.Request.Role)}
	if in.Request.ExpiresIn > 0 {
		issued.ExpiresAt = issued.IssuedAt.Add(in.Request.ExpiresIn.Duration()).UTC()
	}
	if _, err := g.do(c, &rules.Command{IssueToken: new(issued.TokenIssued)}); err != nil {
		return api.Token{}, err
	}
	g.Replica.View(func(state *projection.State) {
		if stored, ok := state.Token(issued.Hash, time.Time{}); ok {
			issued = stored
		}
	})
	token := view.Token(&issued)
	token.Token = secret
	c.Response().Header().Set("Cache-Control", "no-store")
	return token, nil
}

func (g *gateway) listTokens(_ *call, _ *pageInput, p *page[api.Token]) error {
	var tokens []api.Token
	g.Replica.View(func(state *projection.State) {
		for _, token := range state.Tokens() {
			tokens = append(tokens, view.Token(token))
		}
	})
	addNamed(p, tokens, func(t *api.Token) string { return t.IssuedAt.Format("20060102150405.000000000") + string(t.ID) })
	return nil
}

type revokeTokenInput struct {
	ID events.TokenID `path:"id"`
}

func (g *gateway) revokeToken(c *call, in *revokeTokenInput) (api.Changed, error) {
	result, err := g.do(c, &rules.Command{RevokeToken: &events.TokenRevoked{ID: in.ID}})
	return api.Changed{Count: 1, Seq: result.Seq}, err
}
