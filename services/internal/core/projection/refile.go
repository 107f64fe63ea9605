package projection

import (
	"slices"

	"github.com/roost-sched/roost/events"
)

// RefileStep is how many records one event files again: some milliseconds' work.
const RefileStep = 2000

// refiling is the jobs, up to the end of a cluster, whose queues may be out of date.
type refiling struct {
	From events.JobID     `json:"from"`
	To   events.ClusterID `json:"to"`
}

// Refiling reports whether [events.QueueRefiled] has work to do.
func (s *State) Refiling() bool { return s.refiling.To != 0 }

// followReadsGradually is followReads in steps, between which the controller serves others.
func (s *State) followReadsGradually() {
	if s.hostReads.changed {
		s.hostReads.changed = false
		s.refileGradually(refiling{To: s.LastCluster})
	}
}

func (s *State) refileGradually(more refiling) {
	if s.Refiling() {
		more.To = max(more.To, s.refiling.To)
		if s.refiling.From.Compare(more.From) < 0 {
			more.From = s.refiling.From
		}
	}
	s.refiling = more
	s.refileSome()
}

func (s *State) refileSome() {
	rest := s.refiling
	s.refiling = refiling{}
	var stale []*Job
	seen := 0
	for j := range s.Jobs(rest.From) {
		if j.ID.Cluster > rest.To {
			break
		} else if seen++; seen > RefileStep {
			s.refiling = refiling{j.ID, rest.To}
			break
		} else if j.State == events.Idle && !s.filedRightly(j) {
			stale = append(stale, j)
		}
	}
	s.refile(slices.Values(stale))
	for _, h := range when(!s.Refiling(), s.hosts) {
		if h.Early {
			_ = s.changeHost(h.Name, func(h *Host) { h.Early = false }) // It is in the pool.
		}
	}
}

// filedRightly spares a job the move to the queue that it is in, which would cost that queue its order.
func (s *State) filedRightly(j *Job) bool {
	if j.Queue == nil || j.Count > 1 {
		return false
	}
	for i, part := range j.Spec.unpacked().Parts() {
		if s.profileOf(s.partAd(&j.Record, part)).key != j.Queue.Part(i).Profile.key {
			return false
		}
	}
	return true
}

// readsJobs reports whether the host's expressions name any attribute of a job.
func (h *Host) readsJobs() bool {
	return slices.ContainsFunc(h.Slots, func(slot *Slot) bool { return len(slot.Class.reads) > 0 || slot.Class.dynamic })
}
