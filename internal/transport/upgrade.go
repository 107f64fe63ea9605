package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Upgrade makes a call that turns its connection over to another protocol. The
// caller closes that. It breaks when ctx ends, or the server dies or falls silent.
func (c *Client) Upgrade(ctx context.Context, r Request, protocol string) (io.ReadWriteCloser, error) {
	r.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}}
	response, err := c.Stream(ctx, r) //nolint:bodyclose // The caller does.
	if err != nil {
		return nil, err
	}
	watched := response.Body.(*body)
	conn, ok := watched.ReadCloser.(io.ReadWriteCloser)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%s was answered with %s, and not an upgrade", r.Path, response.Status), watched.Close())
	}
	context.AfterFunc(response.Request.Context(), func() { _ = conn.Close() })
	return struct {
		io.ReadCloser
		io.Writer
	}{watched, conn}, nil
}
