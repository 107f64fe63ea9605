package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
)

func (g *gateway) eventRoutes() []route {
	return []route{streams(operation{
		pattern: "GET /v1/events", id: "events", summary: "Read or follow the log",
		who: readers, media: []string{ndjsonMedia, sseMedia}, waits: true,
	}, g.events)}
}

type eventsInput struct {
	After  events.Seq     `query:"after" doc:"Start after this event."`
	Resume *events.Seq    `header:"Last-Event-ID" doc:"Takes the place of after."`
	Until  *events.Seq    `query:"until" doc:"End with this event."`
	Limit  *int           `query:"limit" doc:"End after this many events."`
	Types  []eventType    `query:"type" doc:"A comma list of event types."`
	Job    *events.Target `query:"job" doc:"A job, or a cluster."`
	Follow bool           `query:"follow" doc:"Stay open and send events as they are committed."`
}

type eventType events.Type

func (t *eventType) UnmarshalText(text []byte) error {
	if *t = eventType(bytes.ToLower(text)); events.Type(*t).New() == nil {
		return fmt.Errorf("%.80q is not an event type such as job.completed", text)
	}
	return nil
}

// errEnough stops a read of the journal that has reached its limit.
var errEnough = errors.New("enough")

// events reads from the journal and not from the replica, so each reader goes at
// its own pace and none can hold up a commit.
func (g *gateway) events(c *call, in *eventsInput) error {
	if in.Limit != nil && *in.Limit == 0 {
		return invalid("limit", "it must be 1 or more")
	}
	if in.Resume != nil {
		in.After = *in.Resume
	}
	if in.Job != nil {
		in.After = max(in.After, g.beforeCluster(c.ctx, in.Job.Cluster))
	}
	seeking, cancel := context.WithTimeout(c.ctx, writeTime)
	defer cancel()
	from, err := g.Journal.Seek(seeking, in.After)
	if err != nil {
		return logUnavailable(c.ctx, err)
	}
	out := newFeed(c.Response(), strings.Contains(c.Request().Header.Get(echo.HeaderAccept), sseMedia))
	if in.Until != nil && *in.Until <= in.After {
		return out.flush()
	}
	read := g.Journal.Read
	if in.Follow {
		read = g.Journal.Follow
		defer out.keepAlive()()
	}
	filter := newEventFilter(in)
	err = read(c.ctx, from, func(commit *journal.Commit) error {
		// A reader that acts on an event must find it in this gateway's answers.
		if err := cmp.Or(g.Replica.Wait(c.ctx, commit.End.Seq), c.ctx.Err()); err != nil {
			return err
		}
		return filter.send(commit, out)
	})
	if err != nil && !errors.Is(err, errEnough) && (!in.Follow || c.ctx.Err() == nil) {
		return logUnavailable(c.ctx, err)
	}
	return out.flush()
}

// beforeCluster returns an event up to which none is about a cluster. It only
// saves work, so it does not wait for a history that is being rebuilt.
func (g *gateway) beforeCluster(ctx context.Context, id events.ClusterID) events.Seq {
	ctx, cancel := context.WithTimeout(ctx, endTime)
	defer cancel()
	tally, _, err := g.tally(ctx, g.now(), id)
	if err != nil {
		return 0
	}
	return tally.Seq - 1
}

func logUnavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refuse(http.StatusServiceUnavailable, "the log cannot be read now: %v", err)
}

// eventFilter picks events by their stored text, and decodes only those that
// name the wanted job, or a range of its cluster.
type eventFilter struct {
	*eventsInput
	cluster, job []byte
	sent         int
}

func newEventFilter(in *eventsInput) *eventFilter {
	filter := &eventFilter{eventsInput: in}
	if in.Job != nil {
		filter.cluster = fmt.Appendf(nil, `"job":"%d.`, in.Job.Cluster)
		filter.job = fmt.Appendf(nil, `"job":"%s"`, in.Job.JobID())
	}
	return filter
}

func (f *eventFilter) send(commit *journal.Commit, out *feed) error {
	seq := commit.First - 1
	for line := range commit.Lines() {
		if seq++; f.Until != nil && seq > *f.Until {
			return errEnough
		}
		if seq <= f.After || !f.wants(line) {
			continue
		}
		if err := out.send(seq, line); err != nil {
			return err
		}
		if f.sent++; f.Limit != nil && f.sent == *f.Limit {
			return errEnough
		}
	}
	if f.Until != nil && seq == *f.Until {
		return errEnough
	}
	if f.Follow {
		return out.flush()
	}
	return nil
}

func (f *eventFilter) wants(line []byte) bool {
	if len(f.Types) > 0 {
		// The envelope's type comes before any text that a user wrote.
		_, rest, _ := bytes.Cut(line, []byte(`"type":"`))
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		if !slices.Contains(f.Types, eventType(name)) {
			return false
		}
	}
	if f.Job == nil {
		return true
	}
	before, _, named := bytes.Cut(line, f.cluster)
	if named && f.Job.Whole && bytes.HasSuffix(before, []byte(`"data":{`)) {
		return true
	}
	if !named || !f.Job.Whole && !bytes.Contains(line, f.job) && !bytes.Contains(line, []byte(`"count":`)) {
		return false
	}
	var event struct {
		Data events.JobRange `json:"data"`
	}
	if json.Unmarshal(line, &event) != nil {
		return false
	}
	event.Data.Count = max(event.Data.Count, 1)
	return event.Data.Overlaps(*f.Job)
}
