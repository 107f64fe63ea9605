package gateway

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
	"github.com/roost-sched/roost/services/internal/audit"
)

const gzipMedia = "application/gzip"

func (g *gateway) auditRoutes() []route {
	return []route{
		streams(operation{
			pattern: "GET /v1/audit/export", id: "export", summary: "Export the log with its hash chain, without secrets",
			who: auditors, media: []string{ndjsonMedia}, waits: true,
		}, download(ndjsonMedia, g.Journal.Export)),
		answers(operation{
			pattern: "GET /v1/audit/usage", id: "usage", summary: "Add up core-hours, waits and the use of limits",
			who: auditors, waits: true,
		}, g.usage),
		streams(operation{
			pattern: "GET /v1/backup", id: "backup", summary: "Back up the log, with its secrets, and the file store",
			who: admins, media: []string{gzipMedia}, waits: true,
		}, download(gzipMedia, g.Journal.Backup)),
	}
}

func download(media string, write func(context.Context, io.Writer) error) func(*call, *struct{}) error {
	return func(c *call, _ *struct{}) error {
		c.Response().Header().Set(echo.HeaderContentType, media)
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		if err := write(c.ctx, stallGuard{c.Response()}); err != nil {
			return logUnavailable(c.ctx, err)
		}
		return nil
	}
}

// stallGuard drops a reader that takes no data.
type stallGuard struct{ response *echo.Response }

func (s stallGuard) Write(p []byte) (int, error) {
	_ = http.NewResponseController(s.response.Writer).SetWriteDeadline(time.Now().Add(stallTime))
	return s.response.Write(p)
}

type usageInput struct {
	Since  string         `query:"since" doc:"A time. The default is the start of the log."`
	Until  string         `query:"until" doc:"A time, which is left out. The default is now."`
	Period api.Period     `query:"period" doc:"hour, day, week or month. The default is one period for the whole report."`
	By     []api.UsageKey `query:"by" doc:"user (the default), group, or both as a comma list."`
	Zone   string         `query:"zone" doc:"The time zone of periods and times, such as Europe/Paris. The default is UTC."`
}

func (g *gateway) usage(c *call, in *usageInput) (*api.UsageReport, error) {
	zone, err := time.LoadLocation(cmp.Or(in.Zone, "UTC"))
	if err != nil {
		return nil, invalid("zone", "%.80q is not a time zone such as Europe/Paris", in.Zone)
	}
	query := audit.Query{Now: time.Now(), Period: in.Period, By: in.By, Zone: zone}
	if err := query.SetSpan(in.Since, in.Until, query.Now); err != nil {
		field, problem, _ := strings.Cut(err.Error(), ": ")
		return nil, invalid(field, "%s", problem)
	}
	report, err := audit.Usage(func(each func(*journal.Commit) error) error { return g.Journal.Read(c.ctx, journal.Position{}, each) }, query)
	if err != nil {
		return nil, logUnavailable(c.ctx, err)
	}
	return report, nil
}
