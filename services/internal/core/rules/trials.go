package rules

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// A cluster keeps off a host after leastStreak of its jobs in a row have failed
	// there at once, or more if so many could fail in a row by a chance above byChance.
	leastStreak = 5
	byChance    = 1e-4
	// A job that runs on elsewhere shows the cluster to be sound once it has lasted
	// witnessFactor times as long as any of those did, and leastWitness.
	witnessFactor = 5
	leastWitness  = 250 * time.Millisecond
	// The time for which it keeps off doubles whenever the host fails it again.
	leastAvoidance, mostAvoidance = 5 * time.Minute, 80 * time.Minute
	// maxAvoided bounds the hosts that one cluster avoids, and so its requirements.
	maxAvoided = 100
)

// trials is how the jobs of clusters have fared on hosts, from a cluster's first
// quick failure on. It is a hint, which a new controller gathers anew: only the
// decisions are logged.
type trials struct {
	clusters map[events.ClusterID]*trial
	// sweepAt is the size at which those of finished clusters are dropped.
	sweepAt int
}

type trial struct {
	hosts map[events.HostName]*streak
	// good counts the jobs that did not fail at once, the last of them on lastGood.
	// stray counts those that did, on hosts which then ran a good one.
	good, stray int
	lastGood    events.HostName
}

// streak is the quick failures in a row on one host.
type streak struct {
	jobs    []events.JobID
	began   time.Time
	longest time.Duration
	// goodBefore is the trial's count when it began.
	goodBefore int
	// avoidances counts those so far. The last rests on nothing but witness still running, if that is set.
	avoidances int
	witness    events.JobID
}

// tryHost takes in a serial job's end, before its events.
func (tx *Tx) tryHost(c *projection.Claim, result *events.Result) {
	j, host := c.Job, c.Host.Name
	failed := result.Outcome == events.OutcomeFailed && projection.MayBeOfHost(result.Hold.Code) ||
		result.Outcome == events.OutcomeExited && *result.Exit != events.Exit{Code: j.Attempt.Spec.Get().SuccessExitCode}
	if len(j.Attempt.Nodes) > 1 || c.Slot == nil || j.Origin.Total <= leastStreak || !failed && result.Outcome != events.OutcomeExited {
		return
	}
	t, lasted := tx.trials.clusters[j.ID.Cluster], tx.now.Sub(j.Attempt.StartedAt)
	if failed && lasted < projection.QuickFailure {
		tx.failedAtOnce(j, host, lasted)
	} else if t != nil {
		t.good, t.lastGood = t.good+1, host
		if s := t.hosts[host]; s != nil {
			t.stray, s.jobs = t.stray+len(s.jobs), nil
		}
	}
}

func (tx *Tx) failedAtOnce(j *projection.Job, host events.HostName, lasted time.Duration) {
	cluster := j.ID.Cluster
	t := tx.trial(cluster)
	avoided := tx.State.AvoidedBy(cluster)
	for _, a := range avoided {
		// The job was only slower to fail, so it is the cluster that is broken.
		if s := t.hosts[a.Host]; s != nil && s.witness == j.ID && s.goodBefore == t.good {
			tx.emit(events.ActorController, &events.HostReadmitted{Host: a.Host, Cluster: cluster})
		}
	}
	s := t.hosts[host]
	if s == nil {
		s = new(streak)
		t.hosts[host] = s
	}
	// A job that fails wherever it runs, or again and again, says nothing of this host.
	elsewhere := slices.ContainsFunc(j.Setbacks().FailedOn, func(h events.HostName) bool { return h != host })
	if elsewhere || slices.Contains(s.jobs, j.ID) || slices.ContainsFunc(avoided, func(a *events.HostAvoided) bool { return a.Host == host }) {
		return
	}
	if len(s.jobs) == 0 {
		s.began, s.longest, s.goodBefore = j.Attempt.StartedAt, 0, t.good
	}
	const remembered = 256
	s.jobs, s.longest = append(s.jobs[max(0, len(s.jobs)-remembered):], j.ID), max(s.longest, lasted)
	chance := math.Pow(float64(t.stray)/float64(t.stray+t.good+1), float64(len(s.jobs)))
	if len(s.jobs) < leastStreak || chance > byChance || len(avoided) >= maxAvoided || outlasted(j, tx.State.Host(host), s.began) {
		return
	}
	if others := tx.contrast(cluster, t, s); others != "" {
		tx.emit(events.ActorController, &events.HostAvoided{
			Host: host, Cluster: cluster, Until: tx.now.Add(min(leastAvoidance<<min(s.avoidances, 16), mostAvoidance)),
			Reason: fmt.Sprintf("%d of its jobs in a row failed there at once, while %s", len(s.jobs), others),
		})
		s.jobs, s.avoidances = nil, s.avoidances+1
	}
}

// outlasted reports whether the host still runs a job of the same cluster that
// started within the streak. Where good jobs are long, only the bad ones end at first.
func outlasted(failed *projection.Job, h *projection.Host, began time.Time) bool {
	return slices.ContainsFunc(h.Claims, func(c *projection.Claim) bool {
		if c.Phase != projection.Active || c.Job == failed || c.JobID.Cluster != failed.ID.Cluster {
			return false
		}
		started := c.Job.Attempt.StartedAt
		return !started.Before(began) && !started.After(failed.Attempt.StartedAt)
	})
}

// contrast says how the cluster's jobs do better on a host that has no streak of its own, or is "".
func (tx *Tx) contrast(cluster events.ClusterID, t *trial, s *streak) string {
	sound := func(host events.HostName) bool {
		return (t.hosts[host] == nil || len(t.hosts[host].jobs) == 0) &&
			!slices.ContainsFunc(tx.State.AvoidedBy(cluster), func(a *events.HostAvoided) bool { return a.Host == host })
	}
	if s.witness = (events.JobID{}); t.good > s.goodBefore && sound(t.lastGood) {
		return "others did not on " + string(t.lastGood)
	}
	// The jobs that have run longest are at the cluster's front.
	const looks = 128
	seen := 0
	for j := range tx.State.Selected(cluster.Target()) {
		if seen++; seen > looks {
			break
		}
		if j.State != events.Running || j.Returning() || tx.now.Sub(j.Attempt.StartedAt) < max(witnessFactor*s.longest, leastWitness) {
			continue
		}
		if host := j.Attempt.Nodes[0].Host; sound(host) && !tx.State.Host(host).Absent {
			s.witness = j.ID
			return fmt.Sprintf("%s kept running on %s", j.ID, host)
		}
	}
	return ""
}

func (tx *Tx) trial(cluster events.ClusterID) *trial {
	all := &tx.trials
	if t := all.clusters[cluster]; t != nil {
		return t
	}
	if all.clusters == nil {
		all.clusters = map[events.ClusterID]*trial{}
	} else if len(all.clusters) >= all.sweepAt {
		maps.DeleteFunc(all.clusters, func(id events.ClusterID, _ *trial) bool { return tx.State.Cluster(id) == nil })
		all.sweepAt = 2 * len(all.clusters)
	}
	all.clusters[cluster] = &trial{hosts: map[events.HostName]*streak{}}
	return all.clusters[cluster]
}

// readmit ends the avoidances that have run out, and returns when the next will have, or zero.
func (tx *Tx) readmit() (next time.Time) {
	for _, a := range tx.State.Avoided() {
		if !a.Until.After(tx.now) || tx.State.Cluster(a.Cluster) == nil {
			tx.emit(events.ActorController, &events.HostReadmitted{Host: a.Host, Cluster: a.Cluster})
		} else if next.IsZero() || a.Until.Before(next) {
			next = a.Until
		}
	}
	return next
}
