package condor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// tracking finds the jobs that condor_watch_q shows: in event logs, and in the pool's counts of its clusters.
type tracking struct {
	users, batches, files []string
	ids                   []events.ClusterID
	from                  int

	logs []*userLog
	// known has every cluster that has been shown, since one that is done stays so.
	known map[events.ClusterID]*watched
	done  map[events.ClusterID]bool
}

func (t *tracking) declare(flags *flagSet) {
	list := func(into *[]string) func([]string) error {
		return func(operands []string) error { *into = append(*into, operands...); return nil }
	}
	flags.on("us|ers", "USER…", "these users' jobs (the default is yours)", list(&t.users))
	flags.on("b|atches", "NAME…", "the jobs with these batch names", list(&t.batches))
	flags.on("f|iles", "LOG…", "the jobs in these event logs", list(&t.files))
	flags.count("l|arger-than", "the clusters from N up", &t.from)
	flags.on("cl|usters", "CLUSTER…", "these clusters, and a workflow's nodes with it", func(operands []string) error {
		for _, operand := range operands {
			id, err := strconv.ParseUint(operand, 10, 63)
			if t.ids = append(t.ids, events.ClusterID(id)); err != nil {
				return fmt.Errorf("%q is not a cluster's id", operand)
			}
		}
		return nil
	})
}

func (t *tracking) asksPool() bool { return len(t.users)+len(t.batches)+len(t.ids)+t.from > 0 }

func (t *tracking) begin(ctx context.Context, c *call) error {
	t.known, t.done = map[events.ClusterID]*watched{}, map[events.ClusterID]bool{}
	for _, path := range t.files {
		log, err := c.openUserLog(path)
		if err != nil {
			return err
		}
		t.logs = append(t.logs, log)
	}
	if len(t.files) > 0 && !t.asksPool() {
		return nil
	}
	if err := c.connect(); err != nil || t.asksPool() {
		return err
	}
	me, err := c.client.WhoAmI(ctx)
	t.users = []string{string(me.Name)}
	return err
}

func (t *tracking) closeLogs() {
	for _, log := range t.logs {
		_ = log.file.Close() // It was only read.
	}
}

func (t *tracking) wants(cluster *api.Cluster) bool {
	// A workflow's nodes have its batch name, which ends in its id.
	named := func(id events.ClusterID) bool {
		return id == cluster.ID || strings.HasSuffix(cluster.BatchName, "+"+id.Target().String())
	}
	return slices.ContainsFunc(t.users, func(user string) bool { return userName(user) == cluster.Owner }) ||
		slices.Contains(t.batches, cluster.BatchName) || slices.ContainsFunc(t.ids, named) || t.from > 0 && cluster.ID >= events.ClusterID(t.from)
}

// clusters returns them as they are now, in order.
func (t *tracking) clusters(ctx context.Context, c *call) (all []*watched, err error) {
	if t.asksPool() {
		if err := t.askPool(ctx, c); err != nil {
			return nil, err
		}
	}
	byID := maps.Clone(t.known)
	for _, log := range t.logs {
		if err := log.catchUp(); err != nil {
			return nil, err
		}
		for id, a := range log.jobs {
			if t.known[id.Cluster] != nil {
				continue
			}
			if byID[id.Cluster] == nil {
				byID[id.Cluster] = &watched{id: id.Cluster, log: log.path}
			}
			status := a.status()
			if byID[id.Cluster].count(status, 1); status != completed && status != removed {
				byID[id.Cluster].include(id)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, byID[id])
	}
	return all, nil
}

func (t *tracking) askPool(ctx context.Context, c *call) error {
	live, err := sdk.Collect(c.client.Clusters(ctx, sdk.ClusterFilter{}))
	if err != nil {
		return err
	}
	listed := map[events.ClusterID]bool{}
	for i := range live {
		if listed[live[i].ID] = true; t.known[live[i].ID] != nil || t.wants(&live[i]) {
			if err := t.update(ctx, c, &live[i]); err != nil {
				return err
			}
		}
	}
	for id := range t.known {
		if listed[id] || t.done[id] {
			continue
		}
		cluster, err := c.client.Cluster(ctx, id)
		if err == nil {
			err = t.update(ctx, c, &cluster)
		}
		if t.done[id] = cluster.Done; err != nil {
			return err
		}
	}
	return nil
}

// update asks for a cluster's jobs only when some have left the queue.
func (t *tracking) update(ctx context.Context, c *call, cluster *api.Cluster) error {
	w, counts := t.known[cluster.ID], totals{
		idle: cluster.Idle, running: cluster.Running, held: cluster.Held, completed: cluster.Completed, removed: cluster.Removed,
	}
	if w == nil {
		w = &watched{id: cluster.ID}
		t.known[cluster.ID] = w
	}
	same := w.all() > 0 && w.active() == counts.active()
	if w.batch, w.totals = cluster.BatchName, counts; same {
		return nil
	}
	w.first, w.last = events.JobID{}, events.JobID{}
	states := []events.JobState{events.Idle, events.Running, events.Suspended, events.Held}
	for _, newest := range []bool{false, true}[:min(counts.active(), 2)] {
		for job, err := range c.client.Jobs(ctx, sdk.JobFilter{Cluster: cluster.ID, States: states, NewestFirst: newest}) {
			if err != nil {
				return err
			}
			w.include(job.ID)
			w.log = job.Log
			break
		}
	}
	return nil
}

func (t totals) active() int { return t.all() - t[completed] - t[removed] }
