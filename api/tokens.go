package api

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// TokenRequest is the body of POST /v1/tokens.
type TokenRequest struct {
	Name             events.UserName `json:"name,omitempty" doc:"The user, or an agent's host. The default is the caller."`
	Role             events.Role     `json:"role,omitempty" enum:"user,auditor,agent,admin" doc:"The default is user."`
	ExpiresIn        events.Seconds  `json:"expires_in_s,omitempty" doc:"Without it, the token lasts until it is revoked."`
	FilesystemDomain string          `json:"filesystem_domain,omitempty" doc:"For an agent: the only one that it may name. Without it, its host keeps the one that it first names."`
}

// Token describes a token. Its secret is in the answer that creates it, and nowhere else.
type Token struct {
	ID               events.TokenID  `json:"id"`
	Token            string          `json:"token,omitempty"`
	Name             events.UserName `json:"name"`
	Role             events.Role     `json:"role"`
	IssuedAt         time.Time       `json:"issued_at"`
	ExpiresAt        time.Time       `json:"expires_at,omitzero"`
	FilesystemDomain string          `json:"filesystem_domain,omitempty"`
	// URL comes with the secret. It leads to the server that made the token, from its own machine at least.
	URL string `json:"url,omitempty"`
}

// Identity is who the pool takes a caller for.
type Identity struct {
	Name events.UserName `json:"name"`
	Role events.Role     `json:"role"`
}
