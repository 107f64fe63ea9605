package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/api"
)

// Request is one call.
type Request struct {
	// Method is GET by default.
	Method string
	// Path starts with a slash, and its parts are escaped with [url.PathEscape].
	Path   string
	Query  url.Values
	Header http.Header

	// JSON, if set, is encoded as the body.
	JSON any
	// Body, if set, opens the body afresh for each attempt. Length is its size, or 0 if unknown.
	Body   func() (io.ReadCloser, error)
	Length int64

	// Repeatable says that a POST or a PATCH does no harm if it arrives twice.
	// The other methods always are.
	Repeatable bool
	// Wait is how long the server may rightly stay silent: the length of a long
	// poll, or the time between a stream's signs of life.
	Wait time.Duration
	// Patience is how long after the first attempt another may start. Zero
	// means [DefaultPatience]. Each server gets one attempt whatever it is.
	Patience time.Duration
}

func (r *Request) changes() bool {
	return r.Method != "" && r.Method != http.MethodGet && r.Method != http.MethodHead
}

func (r *Request) repeatable() bool {
	return r.Repeatable || r.Method != http.MethodPost && r.Method != http.MethodPatch
}

// Encode turns JSON into Body and Length, for a caller that needs the size. Calls do it themselves.
func (r *Request) Encode() error {
	if r.JSON == nil {
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r.JSON); err != nil {
		return fmt.Errorf("encoding the request: %w", err)
	}
	if text.Len() > api.MaxRequestBytes {
		return &api.Problem{
			Status: http.StatusRequestEntityTooLarge,
			Title:  http.StatusText(http.StatusRequestEntityTooLarge),
			Detail: fmt.Sprintf("the request is over the limit of %d MiB", api.MaxRequestBytes>>20),
		}
	}
	header := http.Header{"Content-Type": {"application/json"}}
	maps.Copy(header, r.Header)
	r.JSON, r.Header, r.Length = nil, header, int64(text.Len())
	r.Body = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text.Bytes())), nil }
	return nil
}

func (c *Client) build(ctx context.Context, s *server, r *Request) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, s.base+r.Path, nil)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = r.Query.Encode()
	maps.Copy(request.Header, r.Header)
	request.Header.Set("User-Agent", "roost")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.Body != nil {
		request.ContentLength, request.GetBody = r.Length, r.Body
		request.Body, err = r.Body()
	}
	return request, err
}

// outcome is what one attempt learnt beside its error.
type outcome struct {
	// connected says that the request may have reached the server.
	connected  bool
	retryAfter time.Duration
}

// attempt sends the request to one server, and hands a good answer to take.
func (c *Client) attempt(ctx context.Context, s *server, r *Request, take func(*http.Response) error) (outcome, error) {
	var connected atomic.Bool
	ctx, end := context.WithCancelCause(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	request, err := c.build(ctx, s, r)
	if err != nil {
		end(nil)
		return outcome{}, err
	}
	go c.watch(ctx, s, r.Wait, end)
	response, err := s.http.RoundTrip(request) //nolint:bodyclose // problemOf or take has it.
	if err != nil {
		end(nil)
		return outcome{connected: connected.Load()}, &UnreachableError{URLs: c.URLs(), Err: err}
	}
	s.hear()
	response.Body = &body{ReadCloser: response.Body, client: c, server: s, end: end}
	if response.StatusCode >= http.StatusMultipleChoices {
		return outcome{connected: true, retryAfter: retryAfter(response.Header)}, problemOf(response, s.url)
	}
	return outcome{connected: true}, take(response)
}

// body keeps the watch on a server while its answer is read.
type body struct {
	io.ReadCloser
	client *Client
	server *server
	end    context.CancelCauseFunc
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.server.hear()
	}
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return n, err
	}
	b.client.leave(b.server)
	return n, &UnreachableError{URLs: b.client.URLs(), Err: err}
}

func (b *body) Close() error {
	defer b.end(nil)
	return b.ReadCloser.Close()
}
