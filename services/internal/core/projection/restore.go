package projection

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/roost-sched/roost/events"
)

var errInconsistent = errors.New("the snapshot contradicts itself")

// Restore reads the state that [Snapshot.Write] stored.
func Restore(r io.Reader) (*State, error) {
	decoder := json.NewDecoder(r)
	snap := new(Snapshot)
	if err := decoder.Decode(&snap.head); err != nil {
		return nil, err
	}
	if snap.head.Version != snapshotVersion {
		return nil, fmt.Errorf("the snapshot has version %d, not %d", snap.head.Version, snapshotVersion)
	}
	for range snap.head.Clusters {
		if err := snap.readCluster(decoder); err != nil {
			return nil, err
		}
	}
	// A damaged store shows only at the end.
	if _, err := io.Copy(io.Discard, r); err != nil {
		return nil, err
	}
	return snap.State()
}

func (snap *Snapshot) readCluster(decoder *json.Decoder) error {
	var cluster snapshotCluster
	if err := decoder.Decode(&cluster); err != nil {
		return err
	}
	if cluster.Origin == nil {
		return errInconsistent
	}
	cluster.Owner, cluster.BatchName = intern(cluster.Owner), intern(cluster.BatchName)
	snap.clusters = append(snap.clusters, cluster)
	var spec *Spec
	var common *events.JobSpec
	var environment map[string]string
	for range cluster.Records {
		var job snapshotJob
		if err := decoder.Decode(&job); err != nil {
			return err
		}
		if job.Stored != nil {
			common, environment = cmp.Or(job.Stored.Common, common), job.Stored.unshare(environment)
			var err error
			if spec, err = job.Stored.spec(common); err != nil {
				return err
			}
		}
		if spec == nil {
			return errInconsistent
		}
		if job.Count > 1 || job.Attempt != nil {
			spec = spec.unpacked()
		}
		job.Spec = spec
		if job.Attempt != nil {
			job.Attempt.Spec = cmp.Or(job.Matched, spec)
		}
		snap.jobs = append(snap.jobs, snapshotJob{Record: job.Record, Promoted: job.Promoted, Attempt: job.Attempt})
	}
	return nil
}

func (s *snapshotSpec) spec(common *events.JobSpec) (*Spec, error) {
	switch {
	case len(s.Parts) > 0:
		return SpecOf(s.Parts...), nil
	case s.Own == nil:
		return nil, errInconsistent
	}
	own, err := pack(s.Own)
	return &Spec{common: common, own: own}, err
}

// State turns the snapshot into a state of its own, and uses it up. The new
// state shares its clusters' origins and its jobs' specs with the one that was copied.
func (snap *Snapshot) State() (*State, error) {
	s := New()
	if err := s.restoreHead(&snap.head); err != nil {
		return nil, err
	}
	jobs := snap.jobs
	for i := range snap.clusters {
		stored := &snap.clusters[i]
		c := &Cluster{Origin: stored.Origin, own: &progress{stored.Counts, stored.Terms, stored.Records}}
		s.addCluster(c)
		for n := range stored.Records {
			s.restoreJob(&jobs[n], c)
		}
		c.compact()
		jobs = jobs[stored.Records:]
	}
	for _, t := range snap.head.Turns {
		if _, err := s.beginTurn(t.ReservationMade, t.Seq); err != nil {
			return nil, err
		}
	}
	s.tidy()
	return s, s.restoreClaims(&snap.head)
}

func (s *State) restoreHead(head *snapshotHead) error {
	s.Seq, s.Time, s.Config, s.Configured = head.Seq, head.Time, head.Config, head.Configured
	s.FormerLease, s.Window, s.LastCluster, s.LastClaim = head.FormerLease, head.Window, head.LastCluster, head.LastClaim
	s.counts, s.reservations, s.RunTimes = head.Counts, head.Reservations, head.RunTimes
	s.indexSharing()
	s.avoided, s.refiling = head.Avoided, head.Refiling
	maps.Copy(s.limitsSet, head.Limits)
	for _, ledger := range head.Accounts {
		s.account(ledger.Name).Ledger = ledger
	}
	for _, debt := range head.OutputDebts {
		s.outputDebts.add(debt)
	}
	for _, debt := range head.LogDebts {
		s.logDebts[debt.LogDestination] = debt
	}
	for _, m := range head.Mail {
		s.mail[m.Cluster] = m
	}
	for _, t := range head.Tokens {
		s.tokens[t.Hash] = t
	}
	for i := range head.Hosts {
		stored := &head.Hosts[i]
		if len(stored.Slots) != len(stored.Ad.Slots) {
			return errInconsistent
		}
		h := s.host(stored.Name)
		h.HostStatus = stored.HostStatus
		s.advertise(h)
		s.listDue(h)
		for n, status := range stored.Slots {
			h.Slots[n].SlotStatus = status
		}
	}
	s.followReads()
	return s.receipts.unpack(head.Receipts)
}

func (s *State) restoreJob(stored *snapshotJob, c *Cluster) {
	j := &Job{Record: stored.Record, Cluster: c, Attempt: stored.Attempt}
	if j.Origin = c.Origin; stored.Promoted != 0 {
		j.ownFiling().promoted = stored.Promoted
	}
	s.jobs.ReplaceOrInsert(j)
	if a := j.Attempt; a != nil {
		a.Live = 0
		s.beginAttempt(j)
		s.restoreUnsent(j)
		if !a.Deadline.IsZero() {
			s.deadlines.ReplaceOrInsert(j)
		}
	}
	s.file(j)
}

func (s *State) restoreClaims(head *snapshotHead) error {
	for i := range head.Claims {
		stored := &head.Claims[i]
		h := s.hostsByName[stored.Host]
		if h == nil || stored.Slot > len(h.Slots) {
			return errInconsistent
		}
		c := s.addClaim(stored.ClaimStatus, h, stored.Slot)
		if c.Phase == Unused {
			continue
		}
		if c.Job = s.Job(c.JobID); c.Job == nil || c.Job.Attempt == nil || c.Node >= len(c.Job.Attempt.Nodes) {
			return errInconsistent
		}
		s.occupy(c)
	}
	for _, id := range head.Unused {
		s.idleClaims = append(s.idleClaims, s.claims[id])
	}
	return nil
}
