package view

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Limit shows a limit, whose name is in lower case.
func Limit(s *projection.State, name events.LimitName) api.Limit {
	limit := api.Limit{Name: name, InUse: s.LimitInUse(name).Amount()}
	if size, limited := s.LimitSize(name); limited {
		limit.Limit = new(size.Amount())
	}
	return limit
}

// Token shows a token, without its hash.
func Token(t *projection.Token) api.Token {
	return api.Token{ID: t.ID, Name: t.Name, Role: t.Role, IssuedAt: t.IssuedAt.UTC(), ExpiresAt: t.ExpiresAt.UTC(), FilesystemDomain: t.FilesystemDomain}
}
