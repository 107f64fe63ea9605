package condor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// totals counts jobs by status.
type totals [suspended + 1]int

func (t *totals) count(status jobStatus, n int) {
	if status == transferring {
		status = running
	}
	if status < idle || status > suspended {
		status = 0
	}
	t[status] += n
}

func (t *totals) add(other totals) {
	for status, n := range other {
		t[status] += n
	}
}

func (t totals) all() (n int) {
	for _, some := range t {
		n += some
	}
	return n
}

func (t totals) String() string {
	return fmt.Sprintf("%d jobs; %d completed, %d removed, %d idle, %d running, %d held, %d suspended",
		t.all(), t[completed], t[removed], t[idle], t[running], t[held], t[suspended])
}

// survey counts the whole queue by cluster, without listing its jobs.
type survey map[events.ClusterID]*clusterTotals

type clusterTotals struct {
	owner events.UserName
	totals
}

func (c *call) survey(ctx context.Context) (survey, error) {
	whole := survey{}
	clusters, err := sdk.Collect(c.client.Clusters(ctx, sdk.ClusterFilter{}))
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		whole[cluster.ID] = &clusterTotals{cluster.Owner, totals{idle: cluster.Idle, running: cluster.Running, held: cluster.Held}}
	}
	// A cluster's counts do not tell these apart.
	rare := sdk.JobFilter{Queued: true, States: []events.JobState{events.Suspended, events.Completed, events.Removed}}
	for job, err := range c.client.Jobs(ctx, rare) {
		if err != nil {
			return nil, err
		}
		whole.note(&job)
	}
	return whole, nil
}

func (s survey) note(job *api.Job) {
	t := s[job.ID.Cluster]
	if t == nil {
		t = &clusterTotals{owner: job.Owner}
		s[job.ID.Cluster] = t
	}
	switch {
	case job.State == events.Completed:
		t.totals[completed]++
	case job.State == events.Removed:
		t.totals[removed]++
	case t.totals[running] > 0:
		t.totals[running]--
		t.totals[suspended]++
	}
}

// totals adds up one owner's jobs, or everyone's.
func (s survey) totals(owner events.UserName) (sum totals) {
	for _, cluster := range s {
		if owner == "" || cluster.owner == owner {
			sum.add(cluster.totals)
		}
	}
	return sum
}

// clustersOf returns the clusters of some owners, or of everyone, in order.
func (s survey) clustersOf(owners []events.UserName) (targets []events.Target) {
	for _, id := range slices.Sorted(maps.Keys(s)) {
		if len(owners) == 0 || slices.Contains(owners, s[id].owner) {
			targets = append(targets, id.Target())
		}
	}
	return targets
}
