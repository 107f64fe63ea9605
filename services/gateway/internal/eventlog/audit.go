package eventlog

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"
	_ "time/tzdata" // The server's image has no zone files.

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/audit"
)

const gzipMedia = "application/gzip"

func (s *Service) auditRoutes() []routing.Route {
	return []routing.Route{
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/audit/export", ID: "export", Summary: "Export the log with its hash chain, without secrets",
			Who: routing.Auditors, Media: []string{routing.NDJSON}, Waits: true,
		}, download(routing.NDJSON, s.pool.Journal.Export)),
		routing.Answers(routing.Operation{
			Pattern: "GET /v1/audit/usage", ID: "usage", Summary: "Add up core-hours, waits and the use of limits",
			Who: routing.Auditors, Waits: true,
		}, s.usage),
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/backup", ID: "backup", Summary: "Back up the log, with its secrets, and the file store",
			Who: routing.Admins, Media: []string{gzipMedia}, Waits: true,
		}, download(gzipMedia, s.pool.Journal.Backup)),
	}
}

func download(media string, write func(context.Context, io.Writer) error) func(*routing.Call, *struct{}) error {
	return func(c *routing.Call, _ *struct{}) error {
		c.Response().Header().Set(echo.HeaderContentType, media)
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		if err := write(c.Ctx, stallGuard{c.Response()}); err != nil {
			return problem.LogUnavailable(c.Ctx, err)
		}
		return nil
	}
}

// stallGuard drops a reader that takes no data.
type stallGuard struct{ response *echo.Response }

func (s stallGuard) Write(p []byte) (int, error) {
	_ = http.NewResponseController(s.response.Writer).SetWriteDeadline(time.Now().Add(routing.StallTime))
	return s.response.Write(p)
}

type usageInput struct {
	Since  string                       `query:"since" doc:"A time. The default is the start of the log."`
	Until  string                       `query:"until" doc:"A time, which is left out. The default is now."`
	Period routing.Text[api.Period]     `query:"period" doc:"hour, day, week or month. The default is one period for the whole report."`
	By     []routing.Text[api.UsageKey] `query:"by" doc:"user (the default), group, or both as a comma list."`
	Zone   string                       `query:"zone" doc:"The time zone of periods and times, such as Europe/Paris. The default is UTC."`
}

func (s *Service) usage(c *routing.Call, in *usageInput) (*api.UsageReport, error) {
	zone, err := time.LoadLocation(cmp.Or(in.Zone, "UTC"))
	if err != nil {
		return nil, problem.Invalid("zone", "%.80q is not a time zone such as Europe/Paris", in.Zone)
	}
	query := audit.Query{Now: time.Now(), Period: in.Period.Value, By: routing.Values(in.By), Zone: zone}
	if err := query.SetSpan(in.Since, in.Until, query.Now); err != nil {
		field, fault, _ := strings.Cut(err.Error(), ": ")
		return nil, problem.Invalid(field, "%s", fault)
	}
	report, err := audit.Usage(func(each func(*journal.Commit) error) error {
		return s.pool.Journal.Read(c.Ctx, journal.Position{}, each)
	}, query)
	if err != nil {
		return nil, problem.LogUnavailable(c.Ctx, err)
	}
	return report, nil
}
