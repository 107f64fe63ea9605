package workflow

import (
	"context"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// stage is how far a node has come, by DAGMan's numbers.
type stage int

const (
	stageUnready stage = iota
	stageReady
	stagePre
	stageQueued
	stagePost
	stageDone
	stageFailed
	stageFutile
)

func (s stage) String() string {
	return "STATUS_" + [...]string{"NOT_READY", "READY", "PRERUN", "SUBMITTED", "POSTRUN", "DONE", "ERROR", "FUTILE"}[s]
}

func (r *runner) enter(t *task, s stage) {
	t.stage, r.latest[t.Node] = s, t
	r.changes++
}

func (r *runner) stageOf(n *Node) stage {
	t := r.latest[n]
	switch {
	case r.done[n]:
		return stageDone
	case r.futile[n]:
		return stageFutile
	case t == nil:
		return stageUnready
	case r.over && t.stage >= stagePre:
		return stageFailed // It was cut short.
	}
	return t.stage
}

// census counts the nodes by stage, and their jobs.
type census struct {
	nodes               [stageFutile + 1]int
	idle, running, held int
}

func (r *runner) census() (sum census) {
	for _, n := range r.counted() {
		sum.nodes[r.stageOf(n)]++
	}
	for t := range r.active {
		if c := t.jobs; !t.Service && !r.over {
			sum.idle, sum.running, sum.held = sum.idle+c.idle-len(c.held), sum.running+len(c.running), sum.held+len(c.held)
		}
	}
	return sum
}

// report is something that tells of the nodes, and is written again as they go on.
type report struct {
	write func(context.Context) error
	// pause is the least time from one writing to the next.
	pause time.Duration
	// always writes it although nothing has changed.
	always bool

	due time.Time
	// seen is what [flow.changes] was when it was last written.
	seen int
}

// reportPause keeps a large workflow from doing little else than to tell of itself.
const reportPause = time.Second

func (r *runner) planReports(ctx context.Context) {
	// Each writing of the job's ad is an event in the pool's log.
	const adPause = 5 * time.Second
	if file := r.statusFile; file != nil {
		r.reports = append(r.reports, &report{write: r.writeStatus, pause: max(file.pause, reportPause), always: file.always})
	}
	if r.dotFile != nil && r.dotFile.update {
		r.reports = append(r.reports, &report{write: r.writeDot, pause: reportPause})
	} else if r.dotFile != nil {
		r.writeReport(ctx, &report{write: r.writeDot})
	}
	r.reports = append(r.reports, &report{write: r.writeAd, pause: adPause, due: time.Now().Add(reportPause)})
}

// writeReports writes those that are due, and returns when the next one is, or zero.
func (r *runner) writeReports(ctx context.Context) (next time.Time) {
	for _, p := range r.reports {
		stale := func() bool { return p.always || p.seen != r.changes }
		if r.over || stale() && !time.Now().Before(p.due) {
			r.writeReport(ctx, p)
		}
		if stale() && (next.IsZero() || p.due.Before(next)) {
			next = p.due
		}
	}
	return next
}

func (r *runner) writeReport(ctx context.Context, p *report) {
	if err := p.write(ctx); err != nil {
		r.warnf("%v", err)
	}
	p.seen, p.due = r.changes, time.Now().Add(p.pause)
}

// writeAd puts the counts where condor_q finds them. One that is lost is made good by the next.
func (r *runner) writeAd(ctx context.Context) error {
	if r.status == statusRemoved {
		return nil
	}
	sum := r.census()
	edit := api.JobEdit{Attributes: map[string]events.Expression{
		totalAttribute: integer(r.nodeCount()), "DAG_Status": integer(r.status),
		"DAG_NodesUnready": integer(sum.nodes[stageUnready]), "DAG_NodesReady": integer(sum.nodes[stageReady]),
		"DAG_NodesPrerun": integer(sum.nodes[stagePre]), "DAG_NodesQueued": integer(sum.nodes[stageQueued]),
		"DAG_NodesPostrun": integer(sum.nodes[stagePost]), "DAG_NodesDone": integer(sum.nodes[stageDone]),
		"DAG_NodesFailed": integer(sum.nodes[stageFailed]), "DAG_NodesFutile": integer(sum.nodes[stageFutile]),
	}}
	r.redraw(edit.Attributes)
	ctx, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	_, _ = r.Client.Edit(ctx, r.Self.Target(), edit)
	return nil
}
