package gateway

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/overview"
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
		answers(figures("why", "Why some jobs wait"), g.reasons),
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

const (
	mostReasons = 100
	// explainTime is how long one hold of the replica's lock goes on to further jobs.
	explainTime = 5 * time.Millisecond
)

type reasonsInput struct {
	Jobs []events.JobID `query:"jobs" doc:"A comma list of up to 100. Those that are not in the queue are left out."`
	atInput
}

func (g *gateway) reasons(c *call, in *reasonsInput) ([]api.Why, error) {
	if len(in.Jobs) > mostReasons {
		return nil, invalid("jobs", "it has %d, and the most is %d", len(in.Jobs), mostReasons)
	}
	m, err := g.at(c.ctx, in.atInput)
	whys := []api.Why{}
	for rest := in.Jobs; err == nil && len(rest) > 0; err = c.ctx.Err() {
		m.view(func(state *projection.State) {
			explainer := explain.New(state, m.now)
			for began := time.Now(); ; {
				if why, queued := explainer.Why(rest[0]); queued {
					whys = append(whys, why)
				}
				if rest = rest[1:]; len(rest) == 0 || time.Since(began) > explainTime {
					return
				}
			}
		})
	}
	return whys, err
}
