package routing

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	// NDJSON is the content type of JSON lines.
	NDJSON = "application/x-ndjson"
	// StallTime is how long a reader may take no data before it is dropped.
	StallTime = 10 * time.Minute
)

// Outlet sends an answer of plain bytes as they come. Until its first write it
// has sent nothing, so an error can still take its place.
type Outlet struct{ *Call }

// NewOutlet sets the headers of such an answer.
func NewOutlet(c *Call, media string) Outlet {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, media)
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderCacheControl, "no-store")
	header.Set("X-Accel-Buffering", "no")
	return Outlet{c}
}

// Write with no bytes begins the answer.
func (o Outlet) Write(p []byte) (int, error) {
	control := http.NewResponseController(o.Response().Writer)
	_ = control.SetWriteDeadline(time.Now().Add(StallTime))
	// Only now: the end of a hold sets a deadline of its own, which the line above undoes.
	if err := o.Ctx.Err(); err != nil {
		return 0, err
	}
	n, err := o.Response().Write(p)
	if err == nil {
		err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
	return n, err
}
