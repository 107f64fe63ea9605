package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (g *gateway) jobRoutes() []route {
	return []route{
		lists(operation{pattern: "GET /v1/jobs", id: "list-jobs", summary: "List live and finished jobs", who: readers}, g.listJobs),
		answers(operation{pattern: "GET /v1/jobs/{id}", id: "get-job", summary: "Show a job", who: readers}, g.getJob),
		answers(operation{pattern: "GET /v1/jobs/{id}/why", id: "why", summary: "Explain why a job waits", who: readers}, g.why),
	}
}

type adInput struct {
	Ad bool `query:"ad" doc:"Add the ClassAd."`
}

type jobInput struct {
	ID events.JobID `path:"id" doc:"A job, such as 12.0."`
	atInput
}

type getJobInput struct {
	jobInput
	adInput
}

func (g *gateway) getJob(c *call, in *getJobInput) (*api.Job, error) {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return nil, err
	}
	record, err := g.record(c.ctx, m, in.ID)
	if err != nil {
		return nil, err
	}
	return g.show(c, &record, in.adInput, m.now), nil
}

func (g *gateway) show(c *call, r *projection.Record, in adInput, now time.Time) *api.Job {
	job := view.Job(r, c.caller.Identity)
	if in.Ad {
		job.Ad = r.Ad(now, &g.expressions).Texts()
	}
	return &job
}

// record returns one job, live or finished, or a 404.
func (g *gateway) record(ctx context.Context, m moment, id events.JobID) (record projection.Record, err error) {
	var live bool
	known, err := g.lookUp(ctx, m, id.Cluster, func(state *projection.State) {
		if j := state.Job(id); j != nil {
			record, live = j.One(id.Proc), true
		}
	})
	found := live
	if known && !live {
		record, found, err = g.history.Job(ctx, id)
	}
	if err == nil && !found {
		err = refuse(http.StatusNotFound, "there is no job %s", id)
	}
	return record, err
}

// lookUp reads the state if it has had the cluster, and reports whether it has.
func (g *gateway) lookUp(ctx context.Context, m moment, id events.ClusterID, read func(*projection.State)) (known bool, err error) {
	try := func(state *projection.State) {
		if known = id <= state.LastCluster; known {
			read(state)
		}
	}
	if m.view(try); !known && m.past == nil {
		// A server that is cut off must not call an acknowledged job missing.
		if _, err := g.reachEnd(ctx); err != nil {
			return false, logUnavailable(ctx, err)
		}
		m.view(try)
	}
	return known, nil
}

type listJobsInput struct {
	Owner      events.UserName   `query:"owner"`
	States     []jobState        `query:"state" doc:"A comma list of states. The default is all, finished ones too."`
	Cluster    *events.ClusterID `query:"cluster"`
	Constraint *constraint       `query:"constraint" doc:"A ClassAd expression over the job's ad."`
	Order      order             `query:"order" doc:"asc (the default) or desc, by id."`
	Queued     bool              `query:"queued" doc:"Leave out finished jobs, but for those that leave_in_queue keeps."`
	adInput
	pageInput
	atInput
}

type jobState events.JobState

func (s *jobState) UnmarshalText(text []byte) error {
	state, err := oneOf(text, events.Idle, events.Running, events.Suspended, events.Held, events.Completed, events.Removed)
	*s = jobState(state)
	return err
}

type order string

const descending order = "desc"

func (o *order) UnmarshalText(text []byte) (err error) {
	*o, err = oneOf(text, "asc", descending)
	return err
}

func (g *gateway) listJobs(c *call, in *listJobsInput, p *page[api.Job]) error {
	w, err := g.jobWalk(c, in, p.after)
	if err != nil {
		return err
	}
	list := jobList{gateway: g, call: c, in: in, page: p, now: w.now}
	w.visit, w.passed = list.take, func(id events.JobID) bool { return p.pass(id) }
	return w.run(c.ctx)
}

// jobWalk returns a walk over the jobs that a list's filters select, after a cursor.
func (g *gateway) jobWalk(c *call, in *listJobsInput, cursor string) (*walk, error) {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return nil, err
	}
	w := &walk{moment: m, history: g.history, rest: allJobs(), descending: in.Order == descending, owner: in.Owner}
	if in.Queued && m.past != nil {
		return nil, invalid("queued", "it does not go with at")
	} else if in.Queued {
		w.kept = func(r *projection.Record) bool { return r.LeftInQueue(m.now, &g.expressions) }
	}
	for _, state := range in.States {
		w.states = append(w.states, events.JobState(state))
	}
	if in.Cluster != nil {
		if known, err := g.lookUp(c.ctx, m, *in.Cluster, func(*projection.State) {}); !known {
			w.ended = true
			return w, err
		}
		w.rest = jobSpan{events.JobID{Cluster: *in.Cluster}, events.JobID{Cluster: *in.Cluster, Proc: maxProc}}
	}
	if cursor != "" {
		after, err := events.ParseJobID(cursor)
		if err != nil {
			return nil, errCursor()
		}
		w.skipTo(&w.rest, after)
	}
	return w, nil
}

// jobList fills a page with the jobs that a constraint admits.
type jobList struct {
	gateway *gateway
	call    *call
	in      *listJobsInput
	page    *page[api.Job]
	now     time.Time
}

func (l *jobList) take(r *projection.Record) bool {
	all, each := l.judge(r)
	if !all && !each {
		return l.page.pass(l.nth(r, r.Count-1).ID)
	}
	for n := range r.Count {
		one := l.nth(r, n)
		if all || l.in.Constraint.admits(one.Ad(l.now, &l.gateway.expressions), l.now) {
			if !l.page.add(one.ID.String(), l.gateway.show(l.call, one, l.in.adInput, l.now)) {
				return false
			}
		} else if !l.page.pass(one.ID) {
			return false
		}
	}
	return true
}

func (l *jobList) nth(r *projection.Record, n int) *projection.Record {
	if l.in.Order == descending {
		n = r.Count - 1 - n
	}
	return new(r.One(r.ID.Proc + n))
}

// judge evaluates the constraint once for like jobs. It reports whether all of
// them are admitted, or whether each must be asked because their ids matter.
func (l *jobList) judge(r *projection.Record) (all, each bool) {
	if l.in.Constraint == nil {
		return true, false
	}
	ad := procWatch{Scope: r.Ad(l.now, &l.gateway.expressions)}
	admitted := l.in.Constraint.admits(&ad, l.now)
	if ad.read && r.Count > 1 {
		return false, true
	}
	return admitted, false
}

// procWatch notes whether ProcId is read.
type procWatch struct {
	classad.Scope
	read bool
}

func (w *procWatch) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	w.read = w.read || name == "procid"
	return w.Scope.Lookup(name)
}
