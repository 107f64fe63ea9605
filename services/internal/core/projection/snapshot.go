package projection

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// snapshotVersion changes whenever an older snapshot would restore a state
// other than the one that replaying gives. Snapshots are caches, so one of
// another version is passed over, never migrated.
const snapshotVersion = 10

// Snapshot is a copy of a state, which later events do not change.
type Snapshot struct {
	head     snapshotHead
	clusters []snapshotCluster
	jobs     []snapshotJob
}

// A snapshot is stored as a stream of JSON values: the head, and then each
// cluster followed by its jobs.
type snapshotHead struct {
	Version      int                                `json:"version"`
	Seq          events.Seq                         `json:"seq"`
	Time         time.Time                          `json:"time"`
	Config       events.PoolConfig                  `json:"config"`
	Configured   bool                               `json:"configured"`
	FormerLease  FormerLease                        `json:"former_lease"`
	Window       *events.Window                     `json:"window,omitempty"`
	LastCluster  events.ClusterID                   `json:"last_cluster"`
	LastClaim    events.ClaimID                     `json:"last_claim"`
	Counts       Counts                             `json:"counts"`
	Clusters     int                                `json:"clusters"`
	RunTimes     RunTimes                           `json:"run_times"`
	Accounts     []Ledger                           `json:"accounts"`
	Hosts        []snapshotHost                     `json:"hosts"`
	Claims       []snapshotClaim                    `json:"claims"`
	Unused       []events.ClaimID                   `json:"unused"`
	Reservations []*events.ReservationMade          `json:"reservations"`
	Turns        []snapshotTurn                     `json:"turns,omitempty"`
	Limits       map[events.LimitName]events.Amount `json:"limits"`
	Avoided      []*events.HostAvoided              `json:"avoided,omitempty"`
	Refiling     refiling                           `json:"refiling,omitzero"`
	Tokens       []*Token                           `json:"tokens"`
	Receipts     []byte                             `json:"receipts"`
	OutputDebts  []*OutputDebt                      `json:"output_debts,omitempty"`
	LogDebts     []LogDebt                          `json:"log_debts,omitempty"`
	Mail         []Mail                             `json:"mail,omitempty"`
}

type snapshotTurn struct {
	*events.ReservationMade
	Seq events.Seq `json:"seq"`
}

type snapshotHost struct {
	HostStatus
	Slots []SlotStatus `json:"slots"`
}

type snapshotClaim struct {
	ClaimStatus
	Host events.HostName `json:"host"`
	Slot int             `json:"slot"`
}

type snapshotCluster struct {
	*Origin
	Counts
	Terms
	Records int `json:"records"`
}

type snapshotJob struct {
	Record
	Promoted int64    `json:"promoted,omitempty"`
	Attempt  *Attempt `json:"attempt,omitempty"`
	// Stored is absent where the spec is that of the record before, and
	// Matched where the attempt's spec is the job's.
	Stored  *snapshotSpec `json:"stored,omitempty"`
	Matched *Spec         `json:"matched,omitempty"`
}

type snapshotSpec struct {
	// Common is written once for each cluster.
	Common *events.JobSpec   `json:"common,omitempty"`
	Own    *events.JobSpec   `json:"own,omitempty"`
	Parts  []*events.JobSpec `json:"parts,omitempty"`
	// SameEnvironment says that the one part has that of the last Parts before it.
	SameEnvironment bool `json:"same_environment,omitempty"`
}

// share leaves out an environment that is the last one, which an edit of a
// cluster would otherwise store for each entry. It returns the new last one.
func (s *snapshotSpec) share(last map[string]string) map[string]string {
	if len(s.Parts) != 1 {
		return last
	}
	part := *s.Parts[0]
	if len(last) == 0 || !maps.Equal(part.Environment, last) {
		return part.Environment
	}
	part.Environment = nil
	s.Parts, s.SameEnvironment = []*events.JobSpec{&part}, true
	return last
}

// unshare undoes share.
func (s *snapshotSpec) unshare(last map[string]string) map[string]string {
	if len(s.Parts) != 1 {
		return last
	}
	if s.SameEnvironment {
		s.Parts[0].Environment = last
	}
	return s.Parts[0].Environment
}

// Size is roughly how many records a snapshot would have.
func (s *State) Size() int {
	return s.jobs.Len() + len(s.claims) + len(s.hosts) + s.receipts.count/2
}

// Snapshot copies the state. It is quick, so that the slow part, writing the
// copy, needs no lock.
func (s *State) Snapshot() *Snapshot {
	snap := &Snapshot{head: s.snapshotHead(), jobs: make([]snapshotJob, 0, s.jobs.Len()), clusters: make([]snapshotCluster, 0, len(s.clusters))}
	var last *Cluster
	for j := range s.Jobs(events.JobID{}) {
		if c := j.Cluster; c != last {
			last = c
			terms := c.Terms()
			terms.Awaits = slices.Clone(terms.Awaits)
			snap.clusters = append(snap.clusters, snapshotCluster{c.Origin, c.Counts(), terms, c.records()})
		}
		job := snapshotJob{Record: j.Record, Promoted: j.Promoted()}
		if j.Attempt != nil {
			attempt := *j.Attempt
			attempt.Nodes = slices.Clone(attempt.Nodes)
			job.Attempt = &attempt
		}
		snap.jobs = append(snap.jobs, job)
	}
	return snap
}

func (s *State) snapshotHead() snapshotHead {
	head := snapshotHead{
		Version: snapshotVersion, Seq: s.Seq, Time: s.Time, Config: s.Config, Configured: s.Configured,
		FormerLease: s.FormerLease, LastCluster: s.LastCluster, LastClaim: s.LastClaim, Counts: s.counts,
		RunTimes: s.RunTimes, Clusters: len(s.clusters), Reservations: append([]*events.ReservationMade(nil), s.reservations...),
		Window: s.Window, Avoided: s.avoided, Refiling: s.refiling,
		Limits: maps.Clone(s.limitsSet), Tokens: s.Tokens(), Receipts: s.receipts.pack(),
		OutputDebts: slices.Collect(s.OutputDebts(events.JobID{})),
		Mail:        s.allMail(),
		LogDebts:    s.LogDebts(func(*LogDebt) bool { return true }),
	}
	for _, a := range s.accounts {
		head.Accounts = append(head.Accounts, a.Ledger)
	}
	for _, h := range s.hosts {
		host := snapshotHost{HostStatus: h.HostStatus}
		for _, slot := range h.Slots {
			host.Slots = append(host.Slots, slot.SlotStatus)
		}
		head.Hosts = append(head.Hosts, host)
		for _, c := range h.Claims {
			head.Claims = append(head.Claims, snapshotClaim{c.ClaimStatus, h.Name, c.SlotNumber()})
		}
	}
	for _, t := range s.turns {
		head.Turns = append(head.Turns, snapshotTurn{t.ReservationMade, t.Seq})
	}
	for _, c := range s.idleClaims {
		head.Unused = append(head.Unused, c.ID)
	}
	return head
}

// Write stores the snapshot in the form that [Restore] reads.
func (snap *Snapshot) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	if err := encoder.Encode(&snap.head); err != nil {
		return err
	}
	jobs := snap.jobs
	for i := range snap.clusters {
		cluster := &snap.clusters[i]
		if err := cmp.Or(encoder.Encode(cluster), writeJobs(encoder, jobs[:cluster.Records])); err != nil {
			return err
		}
		jobs = jobs[cluster.Records:]
	}
	return nil
}

func writeJobs(encoder *json.Encoder, jobs []snapshotJob) error {
	var last *Spec
	var wroteCommon bool
	var environment map[string]string
	for i := range jobs {
		j := &jobs[i]
		stored := *j
		stored.Origin, stored.Spec = nil, nil
		if j.Spec != last {
			last = j.Spec
			stored.Stored = &snapshotSpec{Parts: when(last.own == "", last.parts)}
			if last.own != "" {
				stored.Stored.Own = last.own.unpack()
			}
			environment = stored.Stored.share(environment)
			if last.common != nil && !wroteCommon {
				stored.Stored.Common, wroteCommon = last.common, true
			}
		}
		if j.Attempt != nil && j.Attempt.Spec != j.Spec {
			stored.Matched = j.Attempt.Spec
		}
		if err := encoder.Encode(&stored); err != nil {
			return err
		}
	}
	return nil
}
