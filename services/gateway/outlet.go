package gateway

import (
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
)

// outlet sends an answer of plain bytes as they come. Until its first write it
// has sent nothing, so an error can still take its place.
type outlet struct{ *call }

func newOutlet(c *call, media string) outlet {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, media)
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderCacheControl, "no-store")
	header.Set("X-Accel-Buffering", "no")
	return outlet{c}
}

// Write with no bytes begins the answer.
func (o outlet) Write(p []byte) (int, error) {
	control := http.NewResponseController(o.Response().Writer)
	_ = control.SetWriteDeadline(time.Now().Add(stallTime))
	// Only now: the end of a hold sets a deadline of its own, which the line above undoes.
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := o.Response().Write(p)
	if err == nil {
		err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
	return n, err
}

func isProblem(err error) bool { return statusIn(err) != 0 }

// statusIn returns the status of a refusal, or 0 for any other error.
func statusIn(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}
