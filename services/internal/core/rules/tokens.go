package rules

import (
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// maxOwnTokens bounds the tokens that a user makes.
const maxOwnTokens = 100

func (tx *Tx) issueToken(by Caller, token *events.TokenIssued) error {
	own := by.Role != events.RoleAdmin
	if own && (by.Role != events.RoleUser || token.Name != by.Name || token.Role != events.RoleUser) {
		return refuse(Forbidden, "only an admin may make a token for another name, or with a role other than user")
	}
	if !slices.Contains([]events.Role{events.RoleUser, events.RoleAuditor, events.RoleAgent, events.RoleAdmin}, token.Role) {
		return invalid("role", "is %q; use user, auditor, agent or admin", token.Role)
	}
	if err := CheckUser("name", token.Name); err != nil {
		return err
	}
	if token.FilesystemDomain != "" && token.Role != events.RoleAgent {
		return invalid("filesystem_domain", "only an agent's token has one")
	}
	if err := checkLength("filesystem_domain", token.FilesystemDomain, maxReason); err != nil {
		return err
	}
	if _, known := tx.State.Token(token.Hash, tx.now); known {
		return nil
	}
	if own {
		if err := tx.makeRoomForToken(by.Name); err != nil {
			return err
		}
	}
	tx.emit(by.actor(), token)
	return nil
}

// makeRoomForToken forgets a user's expired tokens, which each sign-in leaves one of.
func (tx *Tx) makeRoomForToken(user events.UserName) error {
	all := slices.DeleteFunc(tx.State.Tokens(), func(t *projection.Token) bool { return !t.Of(user) })
	expired := slices.DeleteFunc(slices.Clone(all), func(t *projection.Token) bool { return !t.Expired(tx.now) })
	if len(all)-len(expired) >= maxOwnTokens {
		return refuse(Conflict, "%s has %d tokens, which is the most; revoke one", user, len(all)-len(expired))
	}
	for _, t := range expired {
		tx.emit(events.ActorController, &events.TokenRevoked{ID: t.ID})
	}
	return nil
}

func (tx *Tx) revokeToken(by Caller, revoke *events.TokenRevoked) error {
	if !slices.ContainsFunc(tx.State.Tokens(), func(t *projection.Token) bool {
		return t.ID == revoke.ID && (by.Role == events.RoleAdmin || by.Role == events.RoleUser && t.Of(by.Name))
	}) {
		return refuse(NotFound, "there is no token %q", revoke.ID)
	}
	tx.emit(by.actor(), revoke)
	return nil
}

// HoldWithoutAccess holds the workflows, and other jobs with API access, that
// would go on submitting for an owner who no longer can.
func (tx *Tx) HoldWithoutAccess() {
	tx.holdBarred()
	for _, j := range tx.State.WithoutAccess(tx.now) {
		if j.State != events.Held && !j.State.Finished() {
			tx.holdJob(j, noAccess(j))
		}
	}
}

// lostAccess reports a job that must not start. In the moment until it would be held, it could queue another like it.
func (tx *Tx) lostAccess(j *projection.Job) bool {
	return j.Cluster.Terms().ByToken && !tx.State.HasToken(j.Origin.Owner, tx.now) &&
		slices.ContainsFunc(j.Attempt.Spec.Parts(), func(part *events.JobSpec) bool { return part.APIAccess })
}

func noAccess(j *projection.Job) events.Hold {
	return events.Hold{
		Code: events.HoldNoAccess, Reason: fmt.Sprintf("it acts for %s, whose tokens are all revoked or expired; release it with a new one", j.Origin.Owner),
	}
}

func (tx *Tx) holdBarred() {
	for _, j := range tx.State.BarredWorkflows() {
		if j.State != events.Held && !j.State.Finished() {
			tx.holdJob(j, events.Hold{Code: events.HoldNoAccess, Reason: tx.State.Config.Admission.Bars(j.Origin.Owner)})
		}
	}
}
