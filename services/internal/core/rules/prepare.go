package rules

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Submit queues a cluster. [NewSubmit] makes one.
type Submit struct {
	Owner events.UserName    `json:"owner"`
	Spec  events.ClusterSpec `json:"spec"`
	Count int                `json:"count"`
	// After lists, once each, the jobs and clusters that must finish first, and MayFail those of them that need not succeed.
	After   []events.Target `json:"after,omitempty"`
	MayFail []events.Target `json:"may_fail,omitempty"`
	// Finished is for the gateway to fill in from history, since the state
	// forgets finished jobs: for each of After that is no longer live, "" if it
	// succeeded, or else how it ended (see [projection.Record.Outcome]). One
	// that is neither live nor here makes the command Stale. One that never
	// existed is for the gateway to refuse.
	Finished map[events.Target]string `json:"finished,omitempty"`

	// ByToken is for the gateway to set: see [events.JobSubmitted].
	ByToken bool `json:"by_token,omitempty"`
	// Transformed is set for a rerun.
	Transformed *Transformed `json:"transformed,omitempty"`

	Key          events.Digest  `json:"key,omitempty"`
	Fingerprint  events.Digest  `json:"fingerprint,omitempty"`
	Secret       *events.Secret `json:"secret,omitempty"`
	SecretDigest events.Digest  `json:"secret_digest,omitempty"`
}

// NewSubmit does all the checking of a submission that needs no state, so that
// the controller is spared it. It takes spec over. key is the idempotency key,
// or empty. salt returns fresh random text, and is called if there is a secret.
func NewSubmit(by Caller, spec events.ClusterSpec, key string, salt func() string) (*Submit, error) {
	if by.Role != events.RoleUser && by.Role != events.RoleAdmin {
		return nil, refuse(Forbidden, "a token of role %s cannot submit jobs", by.Role)
	}
	if len(spec.Jobs) == 0 {
		return nil, invalid("jobs", "has no entries")
	}
	s := &Submit{Spec: spec}
	settleZeroTime(&s.Spec.Common)
	for i := range s.Spec.Jobs {
		settleZeroTime(&s.Spec.Jobs[i])
	}
	if common := &s.Spec.Common; !projection.IsEmpty(common) {
		s.Spec.SettleAlternatives()
		if len(spec.Jobs) == 1 {
			s.Spec.Jobs[0], *common = s.Spec.Jobs[0].Over(common), events.JobSpec{}
		}
	}
	if err := settleUniverses(&s.Spec); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.check(), s.takeOwner(by)); err != nil {
		return nil, err
	}
	s.seal(salt)
	if key != "" {
		text, err := json.Marshal(&s.Spec)
		if err != nil {
			return nil, invalid("jobs", "%v", err)
		}
		s.Key, s.Fingerprint = events.DigestOf([]byte(string(by.Name)+"\x00"+key)), events.DigestOf(append(text, s.Owner...))
	}
	return s, nil
}

// settleZeroTime unsets a zero time that has a zone. The log leaves it out, so it must not hide the common one meanwhile.
func settleZeroTime(spec *events.JobSpec) {
	if spec.NotBefore.IsZero() {
		spec.NotBefore = time.Time{}
	}
}

func (s *Submit) check() error {
	common := &s.Spec.Common
	v := &validator{macros: common.SubmitMacros}
	// A single entry has nothing left to merge.
	var shared *events.JobSpec
	if len(s.Spec.Jobs) > 1 {
		if err := cmp.Or(v.spec(common), within("count", common.Count, 0, 0)); err != nil {
			return inField("common.", err)
		}
		foldSpec(common)
		// The environment plays no part in these checks, and merging it is costly.
		shared = new(*common)
		shared.Environment = nil
	}
	first := projection.Resolve(&s.Spec.Jobs[0], shared)
	nodes, work := 0, new(load)
	for i := range s.Spec.Jobs {
		entry, whole := &s.Spec.Jobs[i], first
		if i > 0 {
			whole = projection.Resolve(entry, shared)
		}
		v.macros = whole.SubmitMacros
		if err := cmp.Or(v.spec(entry), checkWhole(whole), checkInteractive(whole), s.checkEntry(entry, whole, first, work)); err != nil {
			if len(s.Spec.Jobs) > 1 {
				return inField(fmt.Sprintf("jobs[%d].", i), err)
			}
			return err
		}
		foldSpec(entry)
		s.Count += max(entry.Count, 1)
		nodes += max(entry.Count, 1) * whole.MachineCount
	}
	strict := sortedTargets(first.After)
	s.After = sortedTargets(first.Parents())
	s.MayFail = slices.DeleteFunc(sortedTargets(first.AfterAny), func(parent events.Target) bool { return parent.Among(strict) })
	err := within("after", len(s.After), 0, maxParents)
	if s.Spec.Gang {
		s.Count = 1
		return cmp.Or(err, within("machine_count", nodes, 1, maxNodes))
	}
	return cmp.Or(err, within("count", s.Count, 1, api.MaxClusterJobs))
}

func (s *Submit) checkEntry(entry, whole, first *events.JobSpec, work *load) error {
	common := &s.Spec.Common
	switch {
	case s.Spec.Gang && whole.Universe != events.Parallel:
		return invalid("universe", "must be parallel for each part of a gang")
	case !slices.Equal(whole.After, first.After):
		return invalid("after", "must be the same for all jobs of a cluster")
	case !slices.Equal(whole.AfterAny, first.AfterAny):
		return invalid("after_any", "must be the same for all jobs of a cluster")
	case s.Spec.Gang && whole.Interactive != first.Interactive:
		return invalid("interactive", "must be the same for each part of a gang")
	case whole.MaxRunning != first.MaxRunning:
		return invalid("max_running", "must be the same for all jobs of a cluster")
	case whole.MaxIdle != first.MaxIdle:
		return invalid("max_idle", "must be the same for all jobs of a cluster")
	case s.Spec.Gang && (whole.Cron() != first.Cron() || whole.CronTimeZone != first.CronTimeZone):
		return invalid("cron_minute", "must be the same, with the rest of the schedule, for each part of a gang")
	case whole.Owner != first.Owner:
		return invalid("owner", "must be the same for all jobs of a cluster")
	case s.Spec.Gang && (!whole.NotBefore.Equal(first.NotBefore) || whole.DeferralWindow != first.DeferralWindow):
		return invalid("not_before", "must be the same, with its window, for each part of a gang")
	case s.Spec.Gang && whole.Noop != first.Noop:
		return invalid("noop", "must be the same for each part of a gang")
	case s.Spec.Gang:
		return work.addParts(projection.Resolve(entry, common), max(entry.Count, 1))
	case len(entry.Environment) > 0:
		// The common environment is copied for such an entry.
		const perVariable = 8
		return cmp.Or(work.add(whole, entry.Count), work.take(perVariable*len(common.Environment)))
	}
	return work.add(whole, entry.Count)
}

func sortedTargets(targets []events.Target) []events.Target {
	return slices.Compact(slices.SortedFunc(slices.Values(targets), events.Target.Compare))
}

// FieldOf returns the field that names one of After.
func (s *Submit) FieldOf(parent events.Target) string {
	if parent.Among(s.MayFail) {
		return "after_any"
	}
	return "after"
}

func inField(prefix string, err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.Field = prefix + refusal.Field
	}
	return err
}

func (s *Submit) takeOwner(by Caller) error {
	s.Owner = cmp.Or(s.Spec.Jobs[0].Owner, s.Spec.Common.Owner, by.Name)
	if s.Owner != by.Name && by.Role != events.RoleAdmin {
		return &Error{Kind: Forbidden, Field: "owner", Message: "only an admin may submit as another user"}
	}
	s.Spec.Common.Owner = ""
	for i := range s.Spec.Jobs {
		s.Spec.Jobs[i].Owner = ""
	}
	return CheckUser("owner", s.Owner)
}

// seal moves the environments out of the spec.
func (s *Submit) seal(salt func() string) {
	secret := events.Secret{Common: s.Spec.Common.Environment}
	s.Spec.Common.Environment = nil
	for i := range s.Spec.Jobs {
		entry := &s.Spec.Jobs[i]
		if len(entry.Environment) > 0 {
			if secret.Jobs == nil {
				secret.Jobs = make([]map[string]string, len(s.Spec.Jobs))
			}
			secret.Jobs[i] = entry.Environment
		}
		entry.Environment = nil
	}
	if len(secret.Common) > 0 || secret.Jobs != nil {
		secret.Salt = salt()
		s.Secret, s.SecretDigest = &secret, secret.Digest()
	}
}
