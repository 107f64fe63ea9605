package projection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Avoided returns the hosts that clusters keep off, in order of cluster and host.
func (s *State) Avoided() []*events.HostAvoided { return s.avoided }

// AvoidedBy returns those of one cluster.
func (s *State) AvoidedBy(cluster events.ClusterID) []*events.HostAvoided {
	first, _ := s.findAvoided(cluster, "")
	end, _ := s.findAvoided(cluster+1, "")
	return s.avoided[first:end]
}

func (s *State) findAvoided(cluster events.ClusterID, host events.HostName) (int, bool) {
	return slices.BinarySearchFunc(s.avoided, cluster, func(a *events.HostAvoided, cluster events.ClusterID) int {
		return cmp.Or(cmp.Compare(a.Cluster, cluster), cmp.Compare(a.Host, host))
	})
}

// setAvoided takes nil for a host that the cluster may use again. The slice is
// replaced, and not changed, because snapshots share it.
func (s *State) setAvoided(cluster events.ClusterID, host events.HostName, avoided *events.HostAvoided) {
	at, found := s.findAvoided(cluster, host)
	s.avoided = slices.Concat(s.avoided[:at], when(avoided != nil, []*events.HostAvoided{avoided}), s.avoided[at+when(found, 1):])
	s.refileGradually(refiling{From: events.JobID{Cluster: cluster}, To: cluster})
}

// steered returns a job's requirements, less the hosts that its cluster avoids,
// and its rank, below any for the hosts on which it has failed.
func (s *State) steered(job *JobAd) (requirements, rank events.Expression) {
	requirements, rank = job.spec.Requirements, job.spec.Rank
	if avoided := s.AvoidedBy(job.record.ID.Cluster); len(avoided) > 0 {
		names := make([]string, len(avoided))
		for i, a := range avoided {
			names[i] = classad.Quote(string(a.Host))
		}
		requirements = when(requirements != "", "("+requirements+"\n) && ") + events.Expression("!member(TARGET.Machine, {"+strings.Join(names, ", ")+"})")
	}
	for i, host := range job.record.Setbacks().FailedOn {
		// The longer ago it failed there, the better.
		rank = events.Expression(fmt.Sprintf("TARGET.Machine =?= %s ? -1e%d : (%s\n)", classad.Quote(string(host)), 100-i, cmp.Or(rank, "0")))
	}
	return requirements, rank
}
