package transfer

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"

	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
)

// download reads an input from the pool, and resumes across a lost connection or server.
type download struct {
	ctx     context.Context // A reader has no other way to end.
	sandbox *Sandbox
	// route is "input" or "saved".
	route  string
	input  manifest.Input
	offset int64
	body   io.ReadCloser
}

func (d *download) Read(p []byte) (n int, err error) {
	err = d.sandbox.persist(d.ctx, func() (err error) {
		if d.body == nil {
			response, err := d.sandbox.Client.Stream(d.ctx, transport.Request{ //nolint:bodyclose // Close does.
				Path: d.sandbox.runPath(d.sandbox.run, d.route), Patience: oneRound,
				Query: url.Values{"source": {d.input.Source}, "path": {string(d.input.Within)}, "offset": {strconv.FormatInt(d.offset, 10)}},
			})
			if err != nil {
				return err
			}
			d.body = response.Body
		}
		if n, err = d.body.Read(p); n > 0 {
			d.offset += int64(n)
			// With its end read, the connection serves the next file.
			if d.offset == d.input.Size {
				_, _ = d.body.Read(make([]byte, 1))
			}
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			_ = d.Close()
		}
		return err
	})
	return n, err
}

func (d *download) Close() (err error) {
	if d.body != nil {
		err, d.body = d.body.Close(), nil
	}
	return err
}
