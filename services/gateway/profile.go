package gateway

import (
	"cmp"
	"net/http"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/labstack/echo/v4"
)

const defaultProfileTime = 10 * time.Second

type profileInput struct {
	Name string `path:"name" doc:"cpu, heap, allocs or goroutine."`
	For  span   `query:"for" doc:"How long to profile the CPU. The default is 10s."`
}

func (g *gateway) profileRoute() route {
	return streams(operation{
		pattern: "GET /v1/profiles/{name}", id: "profile", summary: "A profile of this server, for go tool pprof",
		who: admins, media: []string{echo.MIMEOctetStream}, waits: true,
	}, writeProfile)
}

func writeProfile(c *call, in *profileInput) error {
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEOctetStream)
	if in.Name == "cpu" {
		return profileCPU(c, cmp.Or(time.Duration(in.For), defaultProfileTime))
	}
	profile := pprof.Lookup(in.Name)
	switch {
	case profile == nil:
		return refuse(http.StatusNotFound, "there is no profile %q; use cpu, heap, allocs or goroutine", in.Name)
	case in.For != 0:
		return invalid("for", "only the cpu profile takes time")
	}
	// A heap profile is as of the last collection.
	runtime.GC()
	return profile.WriteTo(c.Response(), 0)
}

func profileCPU(c *call, length time.Duration) error {
	if err := pprof.StartCPUProfile(c.Response()); err != nil {
		return refuse(http.StatusConflict, "%v", err)
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(length):
	case <-c.ctx.Done():
	}
	return nil
}
