package monitor

import (
	"cmp"
	"net/http"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

const defaultProfileTime = 10 * time.Second

type profileInput struct {
	Name string       `path:"name" doc:"cpu, heap, allocs or goroutine."`
	For  routing.Span `query:"for" doc:"How long to profile the CPU. The default is 10s."`
}

func profileRoute() routing.Route {
	return routing.Streams(routing.Operation{
		Pattern: "GET /v1/profiles/{name}", ID: "profile", Summary: "A profile of this server, for go tool pprof",
		Who: routing.Admins, Media: []string{echo.MIMEOctetStream}, Waits: true,
	}, writeProfile)
}

func writeProfile(c *routing.Call, in *profileInput) error {
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEOctetStream)
	if in.Name == "cpu" {
		return profileCPU(c, cmp.Or(in.For.Duration, defaultProfileTime))
	}
	profile := pprof.Lookup(in.Name)
	switch {
	case profile == nil:
		return problem.New(http.StatusNotFound, "there is no profile %q; use cpu, heap, allocs or goroutine", in.Name)
	case in.For.Duration != 0:
		return problem.Invalid("for", "only the cpu profile takes time")
	}
	// A heap profile is as of the last collection.
	runtime.GC()
	return profile.WriteTo(c.Response(), 0)
}

func profileCPU(c *routing.Call, length time.Duration) error {
	if err := pprof.StartCPUProfile(c.Response()); err != nil {
		return problem.New(http.StatusConflict, "%v", err)
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(length):
	case <-c.Ctx.Done():
	}
	return nil
}
