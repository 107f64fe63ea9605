package sdk

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// streamHeartbeat is how often a server shows that an idle stream is alive.
const streamHeartbeat = 15 * time.Second

// EventFilter selects events. The zero value selects the whole log.
type EventFilter struct {
	// After is the last event that is not wanted.
	After events.Seq
	Types []events.Type
	// Job selects the events of one job or one cluster.
	Job events.Target
	// Limit, if set, ends the iteration after that many events.
	Limit int
}

// Seq returns the number of the latest event. A read made afterwards reflects
// at least that event, so a read and then [Client.Follow] from here miss nothing.
func (c *Client) Seq(ctx context.Context) (events.Seq, error) {
	response, err := c.stream(ctx, get(whoamiPath, nil))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // Only so that the connection is used again.
	seq, err := strconv.ParseUint(response.Header.Get("Roost-Seq"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the server's Roost-Seq header: %w", err)
	}
	return events.Seq(seq), nil
}

// Events replays the log to its present end. It resumes across a lost
// connection or server, without gaps or repeats.
//
// A newer server sends no event that this package does not know, unless the
// filter names its type. Then it comes with an
// [*events.UnknownTypeError] and no Data. The loop may go on past it.
func (c *Client) Events(ctx context.Context, filter EventFilter) iter.Seq2[events.Event, error] {
	return c.events(ctx, filter, false)
}

// Follow is [Client.Events], and then yields each event as it happens. It ends
// only at the filter's limit, with the context's error, or with a refusal.
func (c *Client) Follow(ctx context.Context, filter EventFilter) iter.Seq2[events.Event, error] {
	return c.events(ctx, filter, true)
}

func (c *Client) events(ctx context.Context, filter EventFilter, follow bool) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		reader := eventReader{client: c, filter: filter, follow: follow, yield: yield, trouble: outage{client: c, endless: follow}}
		for {
			err := reader.connect(ctx)
			if err == nil {
				return
			}
			if err = reader.trouble.endure(ctx, err); err != nil {
				yield(events.Event{}, err)
				return
			}
		}
	}
}

// eventReader keeps its place in filter.After from one connection to the next.
type eventReader struct {
	client  *Client
	filter  EventFilter
	follow  bool
	yield   func(events.Event, error) bool
	trouble outage
}

// connect yields one connection's events. It returns nil when no more are wanted.
func (r *eventReader) connect(ctx context.Context) error {
	request := get("/v1/events", nil,
		unlessZero("after", r.filter.After),
		unlessZero("limit", r.filter.Limit),
		commaList("type", r.filter.Types),
		onlyIf(r.filter.Job.Cluster != 0, "job", r.filter.Job.String()),
		onlyIf(r.follow, "follow", "true"),
	)
	request.Header = http.Header{"Roost-Event-Types": {knownTypes()}}
	if r.follow {
		request.Wait = streamHeartbeat
	}
	response, err := r.client.http.Stream(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	r.trouble.worked = true
	lines := bufio.NewReaderSize(response.Body, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			if !r.follow && len(line) == 0 {
				return nil
			}
			err = orBrokenOff(r.client, nil)
		}
		if err != nil {
			return err
		}
		r.trouble.over()
		if more, err := r.deliver(line); !more {
			return err
		}
	}
}

func (r *eventReader) deliver(line []byte) (more bool, err error) {
	if len(bytes.TrimSpace(line)) == 0 {
		return true, nil
	}
	var event events.Event
	err = event.UnmarshalJSON(line)
	if _, unknown := errors.AsType[*events.UnknownTypeError](err); err != nil && !unknown {
		return false, fmt.Errorf("reading the event after %d: %w", r.filter.After, err)
	}
	r.filter.After = event.Seq
	last := r.filter.Limit == 1
	r.filter.Limit = max(r.filter.Limit-1, 0)
	return r.yield(event, err) && !last, nil
}

// orBrokenOff returns err or, for an answer that merely came up short, a temporary error.
func orBrokenOff(c *Client, err error) error {
	if err != nil {
		return err
	}
	return &transport.UnreachableError{URLs: c.URLs(), Err: io.ErrUnexpectedEOF}
}

// knownTypes tells a newer server which events to send.
func knownTypes() string {
	var names []string
	for _, name := range events.Types() {
		names = append(names, string(name))
	}
	return strings.Join(names, ",")
}
