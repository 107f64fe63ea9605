// Package dashboard has the dashboard: its page, and the figures that only it asks for.
package dashboard

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard/overview"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Service serves the dashboard.
type Service struct {
	pool *pool.Reader
}

// New returns the service.
func New(reader *pool.Reader) *Service {
	return &Service{pool: reader}
}

// Routes returns the page and the figures that it asks for.
func (s *Service) Routes() []routing.Route {
	figures := func(name, what string) routing.Operation {
		return routing.Operation{
			Pattern: "GET /v1/dashboard/" + name, ID: "dashboard-" + name, Who: routing.Readers,
			Summary: what + ", for the dashboard alone: it may change with any release",
		}
	}
	recorder := newRecorder(s.pool)
	return []routing.Route{
		routing.Streams(routing.Operation{Pattern: "GET /", ID: "dashboard", Summary: "The dashboard", Who: routing.Anyone, Media: []string{echo.MIMETextHTML}},
			func(c *routing.Call, _ *struct{}) error { return serveAsset(c, &assetInput{page}) }),
		routing.Streams(routing.Operation{
			Pattern: "GET /assets/{name}", ID: "dashboard-asset", Summary: "A file of the dashboard", Who: routing.Anyone, Media: []string{"*/*"},
		}, serveAsset),
		routing.Answers(figures("summary", "The pool in a few figures"), s.summary),
		routing.Lists(figures("map", "Hosts and who holds them"), s.listTiles),
		routing.Lists(figures("queue", "Jobs, with like ones in one row"), s.listQueueRows),
		routing.Lists(figures("clusters", "Live and finished clusters, newest first"), s.listClusters),
		routing.Answers(figures("cluster", "One of those"), s.cluster),
		routing.Answers(figures("workflow", "A workflow's graph"), s.workflow),
		routing.Answers(figures("why", "Why some jobs wait"), s.reasons),
		routing.Answers(figures("timeline", "Hosts against time"), recorder.timeline),
		routing.Answers(figures("charts", "Share and limits against time"), recorder.charts),
	}
}

type assetInput struct {
	Name string `path:"name"`
}

func serveAsset(c *routing.Call, in *assetInput) error {
	if !serve(c.Response(), c.Request(), in.Name) {
		return problem.New(http.StatusNotFound, "the dashboard has no file %.80q", in.Name)
	}
	return nil
}

func (s *Service) summary(c *routing.Call, in *pool.AtInput) (summary overview.Summary, err error) {
	m, err := s.pool.At(c.Ctx, *in)
	if err == nil {
		m.View(func(state *projection.State) { summary = overview.Summarize(state, m.Now) })
	}
	return summary, err
}

func (s *Service) listTiles(c *routing.Call, in *routing.ListInput, p *routing.Page[overview.Tile]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err == nil {
		pool.EachHost(m, events.HostName(p.After), overview.NewTile, func(tile *overview.Tile) bool {
			return string(tile.Name) == p.After || p.Add(string(tile.Name), tile)
		})
	}
	return err
}

func (s *Service) listQueueRows(c *routing.Call, in *joblist.Filter, p *routing.Page[overview.QueueRow]) error {
	if in.Ad {
		return problem.Invalid("ad", "a row has none: ask /v1/jobs")
	}
	jobs, err := joblist.New(c.Ctx, s.pool, in, p.After)
	if err != nil {
		return err
	}
	return jobs.Rows(c.Ctx,
		func(last events.JobID, r *projection.Record) bool {
			return p.Add(last.String(), new(overview.NewQueueRow(r)))
		},
		func(id events.JobID) bool { return p.Pass(id) })
}

const (
	mostReasons = 100
	// explainTime is how long one hold of the replica's lock goes on to further jobs.
	explainTime = 5 * time.Millisecond
)

type reasonsInput struct {
	Jobs []events.JobID `query:"jobs" doc:"A comma list of up to 100. Those that are not in the queue are left out."`
	pool.AtInput
}

func (s *Service) reasons(c *routing.Call, in *reasonsInput) ([]api.Why, error) {
	if len(in.Jobs) > mostReasons {
		return nil, problem.Invalid("jobs", "it has %d, and the most is %d", len(in.Jobs), mostReasons)
	}
	m, err := s.pool.At(c.Ctx, in.AtInput)
	whys := []api.Why{}
	for rest := in.Jobs; err == nil && len(rest) > 0; err = c.Ctx.Err() {
		m.View(func(state *projection.State) {
			explainer := explain.New(state, m.Now)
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
