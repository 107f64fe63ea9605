package events

import (
	"fmt"
	"time"
)

// Policy names a way to order and backfill the queue.
type Policy string

// The policies.
const (
	// PolicyDefault is fair share, with small jobs first, reservations and backfill.
	PolicyDefault Policy = "default"
	// PolicyFCFS is strict order of arrival.
	PolicyFCFS Policy = "fcfs"
	// PolicyEASY reserves for the oldest job and backfills in order of arrival.
	PolicyEASY Policy = "easy"
)

// PoolConfig is the part of the configuration that decisions depend on.
type PoolConfig struct {
	Policy             Policy  `json:"policy"`
	ClaimWorklife      Seconds `json:"claim_worklife_s" doc:"Negative means no end."`
	UnusedClaimTimeout Seconds `json:"unused_claim_timeout_s"`
	PriorityHalflife   Seconds `json:"priority_halflife_s"`
	DefaultPrioFactor  float64 `json:"default_prio_factor"`
	JobLease           Seconds `json:"job_lease_s"`
	// FilesystemDomain is that of submitters on machines that run no agent.
	FilesystemDomain string `json:"filesystem_domain,omitempty"`
	// FileKeepUnused and FileKeepResults are how long the pool keeps files that no live job needs.
	FileKeepUnused  Seconds   `json:"file_keep_unused_s,omitempty" doc:"The default is 6 hours."`
	FileKeepResults Seconds   `json:"file_keep_results_s,omitempty" doc:"For stdout and stderr that were also written to a file. The default is 7 days."`
	FileQuota       Megabytes `json:"file_quota_mb,omitempty" doc:"For each owner's files in the pool. The default is a quarter of the server's disk."`
	FileOwedJobs    int       `json:"file_owed_jobs,omitempty" doc:"An owner's jobs do not start while the outputs of so many are owed. The default is 100,000."`
	// GroupFactors are the priority factors of accounting groups, by lower-case name.
	GroupFactors map[UserName]float64 `json:"group_factors,omitempty"`
	Limits       map[LimitName]Amount `json:"limits,omitempty"`
	// LimitDefaults size the limits that Limits does not name: "set.member"
	// by the key "set", and all others by the key "".
	LimitDefaults map[LimitName]Amount `json:"limit_defaults,omitempty"`
	Sharing
	Admission Admission  `json:"admission,omitzero"`
	Mail      MailConfig `json:"mail,omitzero"`
	// Periodic is in the order in which the rules are tried.
	Periodic []PeriodicRule `json:"periodic,omitempty"`
}

// DefaultPoolConfig returns the configuration of a pool that sets nothing.
func DefaultPoolConfig() PoolConfig {
	return PoolConfig{
		Policy:            PolicyDefault,
		ClaimWorklife:     1200,
		PriorityHalflife:  86400,
		DefaultPrioFactor: 1000,
		Sharing:           Sharing{OwnersPay: true},
		JobLease:          2400,
	}
}

// ConfigChanged replaces the pool's configuration. A limit whose configured
// size changes loses any size that [LimitSet] gave it.
type ConfigChanged struct {
	Config PoolConfig `json:"config"`
}

// Type implements [Data].
func (*ConfigChanged) Type() Type { return TypeConfigChanged }

func (*ConfigChanged) sentence() string { return "the pool's configuration was set" }

// LimitSet sizes a concurrency limit.
type LimitSet struct {
	Name  LimitName `json:"name"`
	Limit Amount    `json:"limit"`
}

// Type implements [Data].
func (*LimitSet) Type() Type { return TypeLimitSet }

func (e *LimitSet) sentence() string { return fmt.Sprintf("the limit %s is %v", e.Name, e.Limit) }

// FactorSet gives a user or an accounting group a priority factor. A group is
// named "group:physics", and one of its users "group:physics:alice".
type FactorSet struct {
	User   UserName `json:"user"`
	Factor float64  `json:"factor"`
}

// Type implements [Data].
func (*FactorSet) Type() Type { return TypeFactorSet }

func (e *FactorSet) sentence() string {
	return fmt.Sprintf("the priority factor of %s is %v", e.User, e.Factor)
}

// Role is what a token may do.
type Role string

// The roles.
const (
	// RoleUser sees the queue and acts on its own jobs.
	RoleUser Role = "user"
	// RoleAuditor reads all but jobs' environments.
	RoleAuditor Role = "auditor"
	// RoleAgent acts for the host that has the token's name.
	RoleAgent Role = "agent"
	// RoleAdmin does everything.
	RoleAdmin Role = "admin"
)

// TokenID names a token without giving it away.
type TokenID string

// TokenIssued records a bearer token by its hash.
type TokenIssued struct {
	ID        TokenID   `json:"id"`
	Name      UserName  `json:"name"`
	Role      Role      `json:"role"`
	Hash      Digest    `json:"hash"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// FilesystemDomain, if set, is the only one that an agent may name.
	FilesystemDomain string `json:"filesystem_domain,omitempty"`
}

// Type implements [Data].
func (*TokenIssued) Type() Type { return TypeTokenIssued }

func (e *TokenIssued) sentence() string {
	return fmt.Sprintf("token %s issued to %s as %s", e.ID, e.Name, e.Role)
}

// TokenRevoked ends a token.
type TokenRevoked struct {
	ID TokenID `json:"id"`
}

// Type implements [Data].
func (*TokenRevoked) Type() Type { return TypeTokenRevoked }

func (e *TokenRevoked) sentence() string { return fmt.Sprintf("token %s revoked", e.ID) }

// ControllerElected opens a controller's term. Storing it fences the last one.
type ControllerElected struct {
	Name string `json:"name"`
}

// Type implements [Data].
func (*ControllerElected) Type() Type { return TypeControllerElected }

func (e *ControllerElected) sentence() string { return e.Name + " leads the pool" }
