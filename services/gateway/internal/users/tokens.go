package users

import (
	"cmp"
	"net/http"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (s *Service) tokenRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/tokens", ID: "issue-token", Summary: "Make a token", Who: routing.Users, Status: http.StatusCreated,
		}, s.issueToken),
		routing.Lists(routing.Operation{Pattern: "GET /v1/tokens", ID: "list-tokens", Summary: "List tokens, without their secrets", Who: routing.Readers}, s.listTokens),
		routing.Answers(routing.Operation{Pattern: "DELETE /v1/tokens/{id}", ID: "revoke-token", Summary: "Revoke a token", Who: routing.Users}, s.revokeToken),
		routing.Answers(routing.Operation{Pattern: "GET /v1/whoami", ID: "whoami", Summary: "Show who the caller is", Who: routing.Members},
			func(c *routing.Call, _ *struct{}) (api.Identity, error) { return c.Caller.Identity, nil }),
	}
}

type issueTokenInput struct {
	Request api.TokenRequest `body:"required"`
}

func (s *Service) issueToken(c *routing.Call, in *issueTokenInput) (api.Token, error) {
	if err := c.Caller.KeepsTokens(); err != nil {
		return api.Token{}, err
	}
	if in.Request.ExpiresIn < 0 {
		return api.Token{}, problem.Invalid("expires_in_s", "it cannot be negative")
	}
	name := in.Request.Name
	if name == "" && in.Request.Role != events.RoleAgent {
		name = c.Caller.Name
	}
	secret := bearer.New()
	issued := projection.Token{IssuedAt: time.Now(), TokenIssued: *bearer.Issue(secret, name, cmp.Or(in.Request.Role, events.RoleUser))}
	issued.FilesystemDomain = in.Request.FilesystemDomain
	if in.Request.ExpiresIn > 0 {
		issued.ExpiresAt = issued.IssuedAt.Add(in.Request.ExpiresIn.Duration()).UTC()
	}
	if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{IssueToken: new(issued.TokenIssued)}); err != nil {
		return api.Token{}, err
	}
	s.pool.Replica.View(func(state *projection.State) {
		if stored, ok := state.Token(issued.Hash, time.Time{}); ok {
			issued = stored
		}
	})
	token := view.Token(&issued)
	token.Token, token.URL = secret, s.url
	c.Response().Header().Set("Cache-Control", "no-store")
	return token, nil
}

func (s *Service) listTokens(c *routing.Call, _ *routing.PageInput, p *routing.Page[api.Token]) error {
	if err := c.Caller.KeepsTokens(); err != nil {
		return err
	}
	var tokens []api.Token
	s.pool.Replica.View(func(state *projection.State) {
		for _, token := range state.Tokens() {
			if c.Caller.Role != events.RoleUser || token.Of(c.Caller.Name) {
				tokens = append(tokens, view.Token(token))
			}
		}
	})
	routing.AddNamed(p, tokens, func(t *api.Token) string { return t.IssuedAt.Format("20060102150405.000000000") + string(t.ID) })
	return nil
}

type revokeTokenInput struct {
	ID events.TokenID `path:"id"`
}

func (s *Service) revokeToken(c *routing.Call, in *revokeTokenInput) (api.Changed, error) {
	if err := c.Caller.KeepsTokens(); err != nil {
		return api.Changed{}, err
	}
	result, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{RevokeToken: &events.TokenRevoked{ID: in.ID}})
	return api.Changed{Count: 1, Seq: result.Seq}, err
}
