package gatewaytest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Client makes requests with one token.
type Client struct {
	TB    testing.TB
	HTTP  *http.Client
	URL   string
	Token string
}

// With returns a client with another token, or with none.
func (c *Client) With(token string) *Client { return &Client{c.TB, c.HTTP, c.URL, token} }

// Open sends a request such as "GET /v1/jobs". Headers are names and values in turn.
func (c *Client) Open(line, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(line, " ")
	request := Must(http.NewRequestWithContext(c.TB.Context(), method, c.URL+path, strings.NewReader(body)))
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return Must(c.HTTP.Do(request))
}

// Answer is a whole response.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Send is [Client.Open] that reads the whole answer.
func (c *Client) Send(line, body string, headers ...string) Answer {
	return AnswerOf(c.Open(line, body, headers...)) //nolint:bodyclose // AnswerOf closes it.
}

// AnswerOf reads a response, and closes it.
func AnswerOf(response *http.Response) Answer {
	defer response.Body.Close()
	return Answer{response.StatusCode, response.Header, string(Must(io.ReadAll(response.Body)))}
}

// Text returns the body of an answer that must be a success.
func (c *Client) Text(line, body string, headers ...string) string {
	c.TB.Helper()
	got := c.Send(line, body, headers...)
	if got.Status/100 != 2 {
		c.TB.Fatalf("%s: %d %s", line, got.Status, got.Body)
	}
	return got.Body
}

// Fetch decodes an answer that must be a success.
func Fetch[T any](c *Client, line, body string, headers ...string) (value T) {
	c.TB.Helper()
	if err := json.Unmarshal([]byte(c.Text(line, body, headers...)), &value); err != nil {
		c.TB.Fatalf("%s: %v", line, err)
	}
	return value
}

// Get is [Fetch] for a GET.
func Get[T any](c *Client, path string) T {
	c.TB.Helper()
	return Fetch[T](c, "GET "+path, "")
}

// All follows a list's pages. The path must have a query.
func All[T any](c *Client, path string) (items []T) {
	c.TB.Helper()
	for next := api.Cursor(""); ; {
		page := Get[api.Page[T]](c, path+"&after="+string(next))
		if items, next = append(items, page.Items...), page.Next; next == "" {
			return items
		}
	}
}

// Submit queues jobs.
func (c *Client) Submit(spec string) api.Submitted {
	c.TB.Helper()
	return Fetch[api.Submitted](c, "POST /v1/jobs", spec)
}

// Later makes a request in the background.
func (c *Client) Later(line, body string) <-chan Answer {
	done := make(chan Answer, 1)
	go func() { done <- c.Send(line, body) }()
	return done
}

// Listed is the part of a job that tests of lists compare.
type Listed struct {
	ID    events.JobID    `json:"id"`
	Owner string          `json:"owner"`
	State events.JobState `json:"state"`
}
