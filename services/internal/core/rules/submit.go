package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const clusterMacro = "$(Cluster)"

func (tx *Tx) submit(by Caller, s *Submit) (Result, error) {
	if receipt, ok := tx.State.Receipt(s.Key); ok && s.Key != "" {
		if receipt.Fingerprint != projection.Fingerprint(s.Fingerprint, s.Secret) {
			return Result{}, &Error{Kind: Conflict, Field: "Idempotency-Key",
				Message: "this key queued cluster " + receipt.Cluster.Target().String() + ", whose jobs differ from these"}
		}
		return Result{Seq: receipt.Seq, Cluster: receipt.Cluster, Count: receipt.Count}, nil
	}
	awaits, broken, err := tx.parents(s)
	if err = cmp.Or(tx.mayWrite(by), err); err != nil {
		return Result{}, err
	}
	cluster, a := tx.State.LastCluster+1, tx.newAdmission()
	jobs := events.JobRange{Job: events.JobID{Cluster: cluster}, Count: s.Count}
	e := &events.JobSubmitted{
		JobRange: jobs, Cluster: cluster, Owner: s.Owner, Spec: s.Spec, Awaits: awaits, MayFail: mayFail(s, awaits), Broken: broken,
		ByToken: s.ByToken, IdempotencyKey: s.Key, Fingerprint: s.Fingerprint, SecretDigest: s.SecretDigest, Secret: s.Secret,
	}
	tx.localize(&e.Spec, cluster, s.Owner)
	if err := a.admit(s, &e.Spec, cluster); err != nil {
		return Result{}, err
	}
	tx.emit(by.actor(), e)
	return Result{Seq: tx.State.Seq, Cluster: cluster, Count: s.Count, Warning: a.warning()}, nil
}

// parents returns those that have yet to finish, and a hold if one has failed.
func (tx *Tx) parents(s *Submit) (awaits []events.Target, broken *events.Hold, err error) {
	for _, parent := range s.After {
		cluster := tx.State.Cluster(parent.Cluster)
		outcome, finished := s.Finished[parent]
		lenient := parent.Among(s.MayFail)
		if lenient {
			outcome = ""
		}
		switch {
		case parent.Cluster > tx.State.LastCluster || cluster != nil && parent.Proc >= cluster.Total:
			return nil, nil, invalid(s.FieldOf(parent), "there is no %s", describe(parent))
		case cluster != nil && parent.Whole && cluster.Counts().Failed+cluster.Counts().Removed > 0 && !lenient:
			outcome = "has a job that failed or was removed"
		case cluster != nil && (parent.Whole || tx.State.Job(parent.JobID()) != nil):
			awaits, outcome = append(awaits, parent), ""
		case !finished:
			return nil, nil, tx.stale("%s has just finished", describe(parent))
		case outcome == "" && tx.State.FirstOutputDebt(parent) != nil:
			awaits = append(awaits, parent)
		}
		if outcome != "" && broken == nil {
			broken = projection.DependencyHold(parent, outcome)
		}
	}
	return awaits, broken, nil
}

func mayFail(s *Submit, awaits []events.Target) (lenient []events.Target) {
	for _, parent := range awaits {
		if parent.Among(s.MayFail) {
			lenient = append(lenient, parent)
		}
	}
	return lenient
}

func describe(target events.Target) string {
	if target.Whole {
		return "cluster " + target.String()
	}
	if target.More > 0 {
		return "job range " + target.String()
	}
	return "job " + target.String()
}

// localize fills in what only the pool knows: the cluster's id, and the
// submitter's filesystem domain. A command may be tried again, so its entries are copied first.
func (tx *Tx) localize(spec *events.ClusterSpec, cluster events.ClusterID, owner events.UserName) {
	needs := func(s *events.JobSpec) bool {
		return s.SubmitMacros || spec.Common.SubmitMacros || s.SubmitHost != "" && s.FilesystemDomain == ""
	}
	domains := map[string]string{}
	localize := func(s *events.JobSpec, macros bool) {
		if macros {
			expandCluster(s, cluster)
		}
		if s.SubmitHost != "" && s.FilesystemDomain == "" && spec.Common.FilesystemDomain == "" {
			if _, known := domains[s.SubmitHost]; !known {
				domains[s.SubmitHost] = tx.domainOf(s.SubmitHost, owner)
			}
			s.FilesystemDomain = domains[s.SubmitHost]
		}
	}
	macros, copied := spec.Common.SubmitMacros, false
	for i := range spec.Jobs {
		if !needs(&spec.Jobs[i]) {
			continue
		}
		if !copied {
			spec.Jobs, copied = slices.Clone(spec.Jobs), true
		}
		entry := &spec.Jobs[i]
		macros = macros || entry.SubmitMacros
		localize(entry, entry.SubmitMacros || spec.Common.SubmitMacros)
	}
	localize(&spec.Common, macros)
}

// domainOf returns the filesystem domain of a machine.
func (tx *Tx) domainOf(machine string, owner events.UserName) string {
	var neighbours manifest.Neighbours
	for _, h := range tx.State.HostsOn(machine) {
		neighbours.Add(machine, h.Ad.FilesystemDomain, len(h.Slots) > 0, manifest.Handles(h.Ad.Account, owner))
	}
	return cmp.Or(neighbours.Domain(), tx.State.Config.FilesystemDomain, machine)
}

// expandCluster expands $(Cluster) where it would otherwise stay as it is.
func expandCluster(s *events.JobSpec, cluster events.ClusterID) {
	id := cluster.Target().String()
	expand := func(text events.Expression) events.Expression {
		return events.Expression(strings.ReplaceAll(string(text), clusterMacro, id))
	}
	for _, fields := range [...][]*events.Field{labelFields, expressionFields} {
		for _, f := range fields {
			text := f.In(s)
			text.SetString(strings.ReplaceAll(text.String(), clusterMacro, id))
		}
	}
	if len(s.Attributes) > 0 {
		attributes := make(map[string]events.Expression, len(s.Attributes))
		for name, text := range s.Attributes {
			attributes[name] = expand(text)
		}
		s.Attributes = attributes
	}
}
