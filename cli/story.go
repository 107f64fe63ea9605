package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/dagpicture"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

func tellStory(ctx context.Context, s *session, id events.JobID) error {
	job, err := s.client.Job(ctx, id, s.past())
	if err != nil {
		return err
	}
	log, err := sdk.Collect(where(s.client.Events(ctx, sdk.EventFilter{Job: id.Target()}), func(e events.Event) bool {
		return s.at == nil || !isAfter(&e, *s.at)
	}))
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(s.stdout, struct {
			api.Job
			Events []events.Event `json:"events"`
		}{job, log})
	}
	var tale story
	for i := range log {
		tale.add(&log[i])
	}
	s.sayf("%s of %s is %s: %s", withNode(job.ID.String(), job.Node), job.Owner, job.State, shellWords(append([]string{cmp.Or(job.Executable, job.ContainerImage)}, job.Arguments...)...))
	rows := table.New(s.stdout, "SEQ", "TIME", "BY", "WHAT")
	for _, step := range tale.steps {
		rows.Row(step.Seq, moment(step.Time), step.Actor, step.text)
	}
	return rows.Flush()
}

// story turns one job's events into the steps that matter to its owner.
type story struct {
	steps    []step
	attempts int
	// queued is when the job last began to wait, and started when it last stopped waiting.
	queued, started time.Time
	// hosts has the host of each node of the attempt, which began at steps[start].
	hosts []events.HostName
	start int
	// ended has the attempt's nodes whose end has been told.
	ended map[int]bool
}

type step struct {
	*events.Event
	text string
}

func (s *story) add(event *events.Event) {
	text := events.Describe(event.Data)
	switch data := event.Data.(type) {
	case *events.SlotMatched, *events.SlotClaimed, *events.ClaimReleased, *events.ReservationEnded:
		return
	case *events.ClaimActivated:
		s.activate(event, data)
		return
	case *events.JobSubmitted, *events.JobReleased, *events.JobRequeued:
		s.queued = event.Time
	case *events.JobEdited:
		if dagpicture.IsProgress(&data.Edit) {
			return
		}
	case *events.JobVacating:
		if data.Cause == events.CauseDone {
			return
		}
	case *events.NodeExited:
		s.end(event, data.ClaimRef, data.Ending(), "")
		return
	case *events.ClaimDeactivated:
		s.end(event, data.ClaimRef, data.Ending(), data.Why())
		return
	case *events.JobCompleted:
		text = "completed: " + text + usage(data.Usage)
	default:
	}
	s.steps = append(s.steps, step{event, text})
}

// activate makes one step of a gang's activations, which come together and in order.
func (s *story) activate(event *events.Event, data *events.ClaimActivated) {
	if data.Node == 0 || s.attempts == 0 {
		s.attempts++
		s.started, s.hosts, s.start, s.ended = event.Time, nil, len(s.steps), map[int]bool{}
		s.steps = append(s.steps, step{Event: event})
	}
	s.hosts = append(s.hosts, data.Host)
	s.steps[s.start].text = fmt.Sprintf("attempt %d started on %s, after waiting %s", s.attempts, hostList(s.hosts), span(s.started.Sub(s.queued)))
}

// end tells of a node's end once, though its process and its claim end apart. A
// reason is news in any case.
func (s *story) end(event *events.Event, node events.ClaimRef, how, reason string) {
	if s.attempts == 0 || s.ended[node.Node] && reason == "" {
		return
	}
	s.ended[node.Node] = true
	if len(s.hosts) > 1 {
		how = fmt.Sprintf("node %d on %s %s", node.Node, node.Host, how)
	}
	s.steps = append(s.steps, step{event, because(how+" after "+span(event.Time.Sub(s.started)), reason)})
}

func usage(u events.Usage) string {
	if u == (events.Usage{}) {
		return ""
	}
	return fmt.Sprintf(" (CPU time %s, peak memory %s)", span((u.UserCPU + u.SystemCPU).Duration()), u.PeakMemory.Short())
}
