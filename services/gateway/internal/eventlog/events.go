package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

func (s *Service) eventRoutes() []routing.Route {
	return []routing.Route{routing.Streams(routing.Operation{
		Pattern: "GET /v1/events", ID: "events", Summary: "Read or follow the log",
		Who: routing.Readers, Media: []string{routing.NDJSON, sseMedia}, Waits: true,
	}, s.events)}
}

type eventsInput struct {
	Known    string                          `header:"Roost-Event-Types" doc:"A comma list of the types that the reader knows. Without type, it gets no others."`
	After    events.Seq                      `query:"after" doc:"Start after this event."`
	Resume   routing.Optional[events.Seq]    `header:"Last-Event-ID" doc:"Takes the place of after."`
	Until    routing.Optional[events.Seq]    `query:"until" doc:"End with this event."`
	Limit    routing.Optional[int]           `query:"limit" doc:"End after this many events."`
	Types    []routing.Text[eventType]       `query:"type" doc:"A comma list of event types."`
	Job      routing.Optional[events.Target] `query:"job" doc:"A job, a range or a cluster."`
	Follow   bool                            `query:"follow" doc:"Stay open and send events as they are committed."`
	Describe bool                            `query:"describe" doc:"Add to each event a sentence, whose words may change with any release."`
}

type eventType events.Type

func (t *eventType) UnmarshalText(text []byte) error {
	if *t = eventType(bytes.ToLower(text)); events.Type(*t).New() == nil {
		return fmt.Errorf("%.80q is not an event type such as job.completed", text)
	}
	return nil
}

// events reads from the journal and not from the replica, so each reader goes at
// its own pace and none can hold up a commit.
func (s *Service) events(c *routing.Call, in *eventsInput) error {
	if in.Limit.Given && in.Limit.Value == 0 {
		return problem.Invalid("limit", "it must be 1 or more")
	}
	if in.Resume.Given {
		in.After = in.Resume.Value
	}
	if in.Job.Given {
		in.After = max(in.After, s.beforeCluster(c.Ctx, in.Job.Value.Cluster))
	}
	seeking, cancel := context.WithTimeout(c.Ctx, pool.WriteTime)
	defer cancel()
	from, err := s.pool.Journal.Seek(seeking, in.After)
	if err != nil {
		return problem.LogUnavailable(c.Ctx, err)
	}
	out := newFeed(c.Response(), strings.Contains(c.Request().Header.Get(echo.HeaderAccept), sseMedia))
	if in.Until.Given && in.Until.Value <= in.After {
		return out.flush()
	}
	read := s.pool.Journal.Read
	if in.Follow {
		read = s.pool.Journal.Follow
		defer out.keepAlive()()
	}
	filter := newEventFilter(in)
	filter.types = wantedTypes(in, c.Request())
	if c.Caller.Role == events.RoleUser {
		filter.censor = &censor{pool: s.pool, user: c.Caller.Name, owns: map[events.ClusterID]bool{}}
	}
	err = read(c.Ctx, from, func(commit *journal.Commit) error {
		// A reader that acts on an event must find it in this gateway's answers.
		if err := cmp.Or(s.pool.Replica.Wait(c.Ctx, commit.End.Seq), c.Ctx.Err()); err != nil {
			return err
		}
		return filter.send(c.Ctx, commit, out)
	})
	if err != nil && !errors.Is(err, pool.ErrEnough) && (!in.Follow || c.Ctx.Err() == nil) {
		return problem.LogUnavailable(c.Ctx, err)
	}
	return out.flush()
}

// beforeCluster returns an event up to which none is about a cluster. It only
// saves work, so it does not wait for a history that is being rebuilt.
func (s *Service) beforeCluster(ctx context.Context, id events.ClusterID) events.Seq {
	ctx, cancel := context.WithTimeout(ctx, pool.EndTime)
	defer cancel()
	tally, _, err := s.pool.Tally(ctx, s.pool.Now(), id)
	if err != nil {
		return 0
	}
	return tally.Seq - 1
}

// eventFilter picks events by their stored text, and decodes only those that
// name the wanted job, or a range of its cluster.
type eventFilter struct {
	*eventsInput
	cluster, job []byte
	sent         int
	// types is nil for all.
	types map[events.Type]bool
	// censor is nil for those who may read all output.
	censor *censor
}

func newEventFilter(in *eventsInput) *eventFilter {
	filter := &eventFilter{eventsInput: in}
	if in.Job.Given {
		filter.cluster = fmt.Appendf(nil, `"job":"%d.`, in.Job.Value.Cluster)
		filter.job = fmt.Appendf(nil, `"job":"%s"`, in.Job.Value.JobID())
	}
	return filter
}

func (f *eventFilter) send(ctx context.Context, commit *journal.Commit, out *feed) error {
	seq := commit.First - 1
	for line := range commit.Lines() {
		if seq++; f.Until.Given && seq > f.Until.Value {
			return pool.ErrEnough
		}
		if seq <= f.After || !f.wants(line) {
			continue
		}
		if f.censor != nil {
			line = f.censor.apply(ctx, line)
		}
		if f.Describe {
			line = described(line)
		}
		if err := out.send(seq, line); err != nil {
			return err
		}
		if f.sent++; f.Limit.Given && f.sent == f.Limit.Value {
			return pool.ErrEnough
		}
	}
	if f.Until.Given && seq == f.Until.Value {
		return pool.ErrEnough
	}
	if f.Follow {
		return out.flush()
	}
	return nil
}

func (f *eventFilter) wants(line []byte) bool {
	if f.types != nil {
		// The envelope's type comes before any text that a user wrote.
		_, rest, _ := bytes.Cut(line, []byte(`"type":"`))
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		if !f.types[events.Type(name)] {
			return false
		}
	}
	if !f.Job.Given {
		return true
	}
	before, _, named := bytes.Cut(line, f.cluster)
	if named && f.Job.Value.Whole && bytes.HasSuffix(before, []byte(`"data":{`)) {
		return true
	}
	if !named || f.Job.Value.Single() && !bytes.Contains(line, f.job) && !bytes.Contains(line, []byte(`"count":`)) {
		return false
	}
	var event struct {
		Data events.JobRange `json:"data"`
	}
	if json.Unmarshal(line, &event) != nil {
		return false
	}
	event.Data.Count = max(event.Data.Count, 1)
	return event.Data.Overlaps(f.Job.Value)
}

// described adds a last member to an event's line. An event from a newer Roost gets none.
func described(line []byte) []byte {
	var e events.Event
	end := bytes.LastIndexByte(line, '}')
	if json.Unmarshal(line, &e) != nil {
		return line
	}
	sentence, _ := json.Marshal(events.Describe(e.Data))
	return slices.Concat(line[:end], []byte(`,"sentence":`), sentence, line[end:])
}
