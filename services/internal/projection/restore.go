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
	var head snapshotHead
	if err := decoder.Decode(&head); err != nil {
		return nil, err
	}
	if head.Version != snapshotVersion {
		return nil, fmt.Errorf("the snapshot has version %d, not %d", head.Version, snapshotVersion)
	}
	s := New()
	if err := s.restoreHead(&head); err != nil {
		return nil, err
	}
	for range head.Clusters {
		if err := s.restoreCluster(decoder); err != nil {
			return nil, err
		}
	}
	return s, s.restoreClaims(&head)
}

func (s *State) restoreHead(head *snapshotHead) error {
	s.Seq, s.Time, s.Config, s.Configured = head.Seq, head.Time, head.Config, head.Configured
	s.FormerLease, s.LastCluster, s.LastClaim = head.FormerLease, head.LastCluster, head.LastClaim
	s.counts, s.reservations = head.Counts, head.Reservations
	maps.Copy(s.limitsSet, head.Limits)
	for _, ledger := range head.Accounts {
		s.account(ledger.Name).Ledger = ledger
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
		for n, status := range stored.Slots {
			h.Slots[n].SlotStatus = status
		}
	}
	return s.receipts.unpack(head.Receipts)
}

func (s *State) restoreCluster(decoder *json.Decoder) error {
	var stored snapshotCluster
	if err := decoder.Decode(&stored); err != nil {
		return err
	}
	c := &Cluster{Tally: stored.Tally, Awaits: stored.Awaits, Broken: stored.Broken, records: stored.Records}
	s.addCluster(c)
	var spec *Spec
	var common *events.JobSpec
	for range stored.Records {
		var job snapshotJob
		if err := decoder.Decode(&job); err != nil {
			return err
		}
		if job.Stored != nil {
			common = cmp.Or(job.Stored.Common, common)
			spec = &Spec{parts: job.Stored.Parts}
			if spec.parts == nil {
				spec.common, spec.own = common, job.Stored.Own
			}
		}
		if spec == nil {
			return errInconsistent
		}
		j := &Job{Record: job.Record, Cluster: c, Edited: job.Edited, Attempt: job.Attempt}
		j.Origin, j.Spec = &c.Origin, spec
		s.jobs.ReplaceOrInsert(j)
		if j.Attempt != nil {
			s.restoreAttempt(j, cmp.Or(job.Matched, spec))
		}
		s.file(j)
	}
	return nil
}

func (s *State) restoreAttempt(j *Job, spec *Spec) {
	j.Attempt.Spec = spec
	s.beginAttempt(j)
	if !j.Attempt.Deadline.IsZero() {
		s.deadlines.ReplaceOrInsert(j)
	}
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
		c.Job.Attempt.Account.CPUs += c.Resources.CPUs
	}
	for _, id := range head.Unused {
		s.idleClaims = append(s.idleClaims, s.claims[id])
	}
	return nil
}
