package gateway

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/overview"
)

func TestThePageNeedsNoTokenAndLoadsNothingFromElsewhere(t *testing.T) {
	t.Parallel()
	stranger := newPool(t).admin.with("")
	for path, media := range map[string]string{"/": "text/html", "/assets/main.js": "javascript", "/assets/theme.css": "text/css"} {
		response := stranger.open("GET "+path, "")
		same(t, path, answerOf(response).status, 200)
		policy := response.Header.Get("Content-Security-Policy")
		if !strings.Contains(response.Header.Get("Content-Type"), media) || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the headers %v", path, response.Header)
		}
		same(t, path+" again", stranger.send("GET "+path, "", "If-None-Match", response.Header.Get("ETag")).status, 304)
	}
	refused(t, stranger.send("GET /assets/missing.js", ""), 404, "no file")
	refused(t, stranger.send("GET /assets/..%2Fdashboard.go", ""), 404, "no file")
}

func TestLikeJobsAreOneRowOnOnePage(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.admin.submit(`{"executable":"/bin/x","count":1000000}`)
	p.admin.submit(`{"executable":"x","count":3,"batch_name":"named","owner":"bob"}`)
	p.admin.text("POST /v1/jobs/1.5/hold", "")
	for query, want := range map[string]string{
		"limit=1":            "1.0+5 x idle, 1.5+1 x held, 1.6+999994 x idle, 2.0+3 named idle",
		"limit=1&order=desc": "2.0+3 named idle, 1.6+999994 x idle, 1.5+1 x held, 1.0+5 x idle",
		"limit=1&state=held": "1.5+1 x held",
		"limit=1&owner=bob&constraint=" + url.QueryEscape("ProcId != 1"): "2.0+1 named idle, 2.2+1 named idle",
	} {
		var rows []string
		for _, row := range all[overview.QueueRow](p.admin, "/v1/dashboard/queue?"+query) {
			rows = append(rows, fmt.Sprintf("%s+%d %s %s", row.ID, row.Count, row.Name, row.State))
		}
		same(t, query, strings.Join(rows, ", "), want)
	}
}

func TestReasonsAreThoseOfWhy(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.admin.submit(`{"executable":"x","count":2}`)
	p.admin.text("POST /v1/jobs/1.1/hold", "")
	same(t, "the reasons", get[[]api.Why](p.admin, "/v1/dashboard/why?jobs=1.0,7.0,1.1"),
		[]api.Why{get[api.Why](p.admin, "/v1/jobs/1.0/why"), get[api.Why](p.admin, "/v1/jobs/1.1/why")})
	refused(t, p.admin.send("GET /v1/dashboard/why?jobs=1.0"+strings.Repeat(",1.0", 100), ""), 400, "the most is 100")
}

func TestARecordingFollowsTheLogAndStillShowsThePast(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	host := p.join("a", fourCPUs)
	p.admin.submit(`{"executable":"x","count":3,"request_cpus":2,"owner":"alice"}`)
	host.accept(2)
	same(t, "the map", all[overview.Tile](p.admin, "/v1/dashboard/map?limit=1"), []overview.Tile{
		{Name: "a", State: api.Exhausted, Detail: "no CPUs left", CPUs: 4, Holdings: []overview.Holding{{Owner: "alice", CPUs: 4}}},
	})
	runs := func(c *client, at string) (jobs int) {
		for _, bar := range get[overview.Timeline](c, "/v1/dashboard/timeline?at="+at).Tracks[0].Bars {
			jobs += bar.Jobs
		}
		return jobs
	}
	same(t, "runs at first", runs(p.admin, ""), 2)
	then, seq := time.Now().UTC().Format(time.RFC3339Nano), p.config.Replica.Seq()
	host.finish(2, 0)
	host.accept(1)
	same(t, "runs now", runs(p.admin, ""), 3)
	for _, gateway := range []*client{p.another(func(*Config) {}), p.admin} {
		same(t, "runs then", runs(gateway, then), 2)
		same(t, "runs after an event", runs(gateway, fmt.Sprint(seq)), 2)
		same(t, "busy CPUs then", get[overview.Summary](gateway, "/v1/dashboard/summary?at="+then).Busy, 4)
	}
	reader := p.as("bob", events.RoleUser)
	refused(t, reader.send("GET /v1/dashboard/charts?window=0s", ""), 400, "window")
	refused(t, reader.send("GET /v1/dashboard/timeline?at=999999", ""), 400, "future")
}
