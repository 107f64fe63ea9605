package condor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// batch is a line of condor_q's default table: one owner's jobs that share a
// batch name, or else a cluster.
type batch struct {
	owner, name, submitted string
	first, last            events.JobID
	totals
	// sizes has how many jobs each of its clusters was submitted with.
	sizes map[events.ClusterID]int
	// nodes and nodesDone are those of its workflows, and bare says that it has no job but theirs.
	nodes, nodesDone int
	bare             bool
}

func batchOf(a *ad) *batch {
	id := a.jobID()
	b := &batch{
		owner: a.cell("Owner"), name: cmp.Or(a.cell("JobBatchName"), fmt.Sprintf("ID: %d", id.Cluster)), submitted: a.date("QDate"),
		first: id, last: id, sizes: map[events.ClusterID]int{id.Cluster: a.integer("TotalSubmitProcs")},
	}
	if b.bare = a.isWorkflow(); b.bare {
		b.nodes, b.nodesDone = a.integer("DAG_NodesTotal"), a.integer("DAG_NodesDone")
	}
	// A workflow's own job is none of its work, so it shows only where it does not run.
	if !b.bare || a.status() != running {
		b.count(a.status(), 1)
	}
	return b
}

func (b *batch) ids() string {
	switch {
	case b.first == b.last:
		return b.first.String()
	case b.first.Cluster == b.last.Cluster:
		return fmt.Sprintf("%s-%d", b.first, b.last.Proc)
	}
	return fmt.Sprintf("%s ... %s", b.first, b.last)
}

// counts returns DONE, RUN, IDLE, HOLD and TOTAL.
func (b *batch) counts() []string {
	total := 0
	for _, size := range b.sizes {
		total += size
	}
	run, wait, hold := b.totals[running], b.totals[idle]+b.totals[suspended], b.totals[held]
	done := total - run - wait - hold
	if b.nodes > 0 {
		done, total = b.nodesDone, b.nodes
	}
	var cells []string
	for _, n := range []int{done, run, wait, hold, total} {
		if n > 0 {
			cells = append(cells, strconv.Itoa(n))
		} else {
			cells = append(cells, "_")
		}
	}
	return cells
}

type batches map[[2]string]*batch

func (all *batches) add(b *batch) {
	if *all == nil {
		*all = batches{}
	}
	key := [2]string{b.owner, b.name}
	known := (*all)[key]
	if known == nil {
		(*all)[key] = b
		return
	}
	known.add(b.totals)
	maps.Copy(known.sizes, b.sizes)
	known.nodes, known.nodesDone = known.nodes+b.nodes, known.nodesDone+b.nodesDone
	if b.bare && !known.bare {
		return
	}
	if known.bare && !b.bare {
		known.first, known.last, known.bare = b.first, b.last, false
	}
	if b.first.Compare(known.first) < 0 {
		known.first, known.submitted = b.first, b.submitted
	}
	if b.last.Compare(known.last) > 0 {
		known.last = b.last
	}
}

func (all *batches) print(c *call) {
	rows := slices.SortedFunc(maps.Values(*all), func(a, b *batch) int { return a.first.Compare(b.first) })
	owners := widest(rows, len("OWNER"), func(b *batch) string { return b.owner })
	names := widest(rows, len("BATCH_NAME"), func(b *batch) string { return b.name })
	digits := widest(rows, 6, func(b *batch) string { return b.counts()[4] })
	showHeld := len(rows) == 0 || slices.ContainsFunc(rows, func(b *batch) bool { return b.totals[held] > 0 })
	line := func(owner, name, submitted string, counts []string, ids string) {
		text := fmt.Sprintf("%-*s %-*s %12s", owners, owner, names, name, submitted)
		for i, cell := range counts {
			if showHeld || i != 3 {
				text += fmt.Sprintf(" %*s", digits, cell)
			}
		}
		c.sayf("%s %s", text, ids)
	}
	line("OWNER", "BATCH_NAME", "SUBMITTED", []string{"DONE", "RUN ", "IDLE", "HOLD", "TOTAL"}, "JOB_IDS")
	for _, b := range rows {
		line(b.owner, b.name, b.submitted, b.counts(), b.ids())
	}
}

// largeBatches takes the selected clusters that are too large to list out of
// rest, and makes a batch of each from its counts.
func (q *queue) largeBatches(ctx context.Context, whole survey, rest *selection) (large []*batch, err error) {
	const listable, most = 1000, 200
	var clauses []string
	for _, id := range slices.Sorted(maps.Keys(whole)) {
		selected := !q.namesSome() || slices.Contains(q.targets, id.Target()) || slices.Contains(q.owners, whole[id].owner)
		if !selected || whole[id].all() <= listable || len(large) == most {
			continue
		}
		var ends batches
		for _, newest := range []bool{false, true} {
			jobs := q.jobAds(ctx, &selection{}, sdk.JobFilter{Queued: true, Cluster: id, NewestFirst: newest})
			if err := each(first(jobs, 1), func(a *ad) { ends.add(batchOf(a)) }); err != nil {
				return nil, err
			}
		}
		// Ends with different names are of a cluster that is no single batch.
		if found := slices.Collect(maps.Values(ends)); len(found) == 1 {
			found[0].totals = whole[id].totals
			large, clauses = append(large, found[0]), append(clauses, fmt.Sprintf("ClusterId == %d", id))
		}
	}
	if len(large) > 0 {
		rest.constraints = constraints{"!(" + anyOf(clauses) + ")"}
	}
	return large, nil
}
