package gateway

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard"
	"github.com/roost-sched/roost/services/internal/overview"
	"github.com/roost-sched/roost/services/internal/projection"
)

func (g *gateway) dashboardRoutes() []route {
	figures := func(name, what string) operation {
		return operation{
			pattern: "GET /v1/dashboard/" + name, id: "dashboard-" + name, who: readers,
			summary: what + ", for the dashboard alone: it may change with any release",
		}
	}
	recorder := newRecorder(g)
	return []route{
		streams(operation{pattern: "GET /", id: "dashboard", summary: "The dashboard", who: anyone, media: []string{echo.MIMETextHTML}},
			func(c *call, _ *struct{}) error { return serveAsset(c, &assetInput{dashboard.Page}) }),
		streams(operation{
			pattern: "GET /assets/{name}", id: "dashboard-asset", summary: "A file of the dashboard", who: anyone, media: []string{"*/*"},
		}, serveAsset),
		answers(figures("summary", "The pool in a few figures"), g.summary),
		lists(figures("map", "Hosts and who holds them"), g.listTiles),
		lists(figures("queue", "Jobs, with like ones in one row"), g.listQueueRows),
		answers(figures("timeline", "Hosts against time"), recorder.timeline),
		answers(figures("charts", "Share and limits against time"), recorder.charts),
	}
}

type assetInput struct {
	Name string `path:"name"`
}

func serveAsset(c *call, in *assetInput) error {
	if !dashboard.Serve(c.Response(), c.Request(), in.Name) {
		return refuse(http.StatusNotFound, "the dashboard has no file %.80q", in.Name)
	}
	return nil
}

func (g *gateway) summary(c *call, in *atInput) (summary overview.Summary, err error) {
	m, err := g.at(c.ctx, *in)
	if err == nil {
		m.view(func(state *projection.State) { summary = overview.Summarize(state, m.now) })
	}
	return summary, err
}

func (g *gateway) listTiles(c *call, in *listInput, p *page[overview.Tile]) error {
	m, err := g.at(c.ctx, in.atInput)
	if err == nil {
		eachHost(m, events.HostName(p.after), overview.NewTile, func(tile *overview.Tile) bool {
			return string(tile.Name) == p.after || p.add(string(tile.Name), tile)
		})
	}
	return err
}

func (g *gateway) listQueueRows(c *call, in *listJobsInput, p *page[overview.QueueRow]) error {
	if in.Ad {
		return invalid("ad", "a row has none: ask /v1/jobs")
	}
	w, err := g.jobWalk(c, in, p.after)
	if err != nil {
		return err
	}
	list := jobList{gateway: g, in: in, now: w.now}
	offer := func(r *projection.Record, admitted bool) bool {
		if admitted {
			return p.add(w.far(r).String(), new(overview.NewQueueRow(r)))
		}
		return p.pass(w.far(r))
	}
	w.passed = func(id events.JobID) bool { return p.pass(id) }
	w.visit = func(r *projection.Record) bool {
		all, each := list.judge(r)
		if !each {
			return offer(r, all)
		}
		for n := range r.Count {
			one := list.nth(r, n)
			if admitted, _ := list.judge(one); !offer(one, admitted) {
				return false
			}
		}
		return true
	}
	return w.run(c.ctx)
}

// jobWalk returns a walk over the jobs that a list's filters select, after a cursor.
func (g *gateway) jobWalk(c *call, in *listJobsInput, cursor string) (*walk, error) {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return nil, err
	}
	w := &walk{moment: m, history: g.history, rest: allJobs(), descending: in.Order == descending, owner: in.Owner}
	for _, state := range in.States {
		w.states = append(w.states, events.JobState(state))
	}
	if in.Cluster != nil {
		g.lookUp(c.ctx, m, *in.Cluster, func(*projection.State) {})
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
