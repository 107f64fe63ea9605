// Package bearer makes the secrets of bearer tokens. The log has only their hashes.
package bearer

import (
	"crypto/rand"
	"strings"

	"github.com/roost-sched/roost/events"
)

// New returns a secret that cannot be guessed, so its hash needs no salt.
func New() string { return "roost_" + rand.Text() }

// Hash returns what the log has of a secret.
func Hash(secret string) events.Digest { return events.DigestOf([]byte(secret)) }

// Issue returns the event that makes a secret a token, with a new id.
func Issue(secret string, name events.UserName, role events.Role) *events.TokenIssued {
	return &events.TokenIssued{ID: events.TokenID(strings.ToLower(rand.Text()[:12])), Name: name, Role: role, Hash: Hash(secret)}
}
