package projection

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// Token is a bearer token that has not been revoked.
type Token struct {
	events.TokenIssued
	IssuedAt time.Time `json:"issued_at"`
	// Job is set in a running job's token, which the state does not store.
	Job *Job `json:"-"`
}

// Of reports whether the token is a user's own.
func (t *Token) Of(user events.UserName) bool { return t.Name == user && t.Role == events.RoleUser }

// Expired reports whether the token's time is over.
func (t *Token) Expired(now time.Time) bool { return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt) }

// Token returns the token with this hash if it is valid now. A running job's
// token is its owner's, as a user, and has no id.
func (s *State) Token(hash events.Digest, now time.Time) (Token, bool) {
	if t := s.tokens[hash]; t != nil {
		return *t, !t.Expired(now)
	}
	if c := s.jobTokens[hash]; c != nil {
		return Token{TokenIssued: events.TokenIssued{Name: c.Owner, Role: events.RoleUser, Hash: hash}, Job: c.Job}, true
	}
	return Token{}, false
}

// Tokens returns the tokens, oldest first, expired ones included.
func (s *State) Tokens() []*Token {
	return slices.SortedFunc(maps.Values(s.tokens), func(a, b *Token) int {
		return cmp.Or(a.IssuedAt.Compare(b.IssuedAt), cmp.Compare(a.ID, b.ID))
	})
}

func (s *State) revoke(id events.TokenID) {
	maps.DeleteFunc(s.tokens, func(_ events.Digest, t *Token) bool { return t.ID == id })
}

// BarredWorkflows returns, in order, the running workflows whose owners ALLOW_WRITE or DENY_WRITE keeps out.
func (s *State) BarredWorkflows() (jobs []*Job) {
	for _, c := range s.jobTokens {
		if c.Job.Spec.Get().RunsWorkflow() && s.Config.Admission.Bars(c.Owner) != "" {
			jobs = append(jobs, c.Job)
		}
	}
	slices.SortFunc(jobs, func(a, b *Job) int { return a.ID.Compare(b.ID) })
	return jobs
}

func (t *Token) submits(now time.Time) bool {
	return (t.Role == events.RoleUser || t.Role == events.RoleAdmin) && !t.Expired(now)
}

// HasToken reports whether a user has one with which to submit.
func (s *State) HasToken(user events.UserName, now time.Time) bool {
	for _, t := range s.tokens {
		if t.Name == user && t.submits(now) {
			return true
		}
	}
	return false
}

// WithoutAccess returns, in order, the jobs that have a token although their
// owner, who submitted them with one, has none left.
func (s *State) WithoutAccess(now time.Time) []*Job {
	byOwner := map[events.UserName][]*Job{}
	for _, c := range s.jobTokens {
		if c.Job.Cluster.Terms().ByToken {
			byOwner[c.Owner] = append(byOwner[c.Owner], c.Job)
		}
	}
	if len(byOwner) == 0 {
		return nil
	}
	for _, t := range s.tokens {
		if t.submits(now) {
			delete(byOwner, t.Name)
		}
	}
	jobs := slices.Concat(slices.Collect(maps.Values(byOwner))...)
	slices.SortFunc(jobs, func(a, b *Job) int { return a.ID.Compare(b.ID) })
	return slices.Compact(jobs)
}
