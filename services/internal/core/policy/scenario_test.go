package policy_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// TestScenarios runs the stories in testdata/stories, with a pass after each line.
// A "story" block begins on an empty pool, and a "then" block goes on. Run it
// with -rewrite to update them.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata/stories", func(t *testing.T, path string) {
		s := newStory(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd != "story" && d.Cmd != "then" {
				d.Fatalf(t, "a block begins with story or then")
			}
			if d.Cmd == "story" {
				s = newStory(t)
			}
			s.told.Reset()
			for line := range strings.SplitSeq(d.Input, "\n") {
				s.play(line)
			}
			return s.told.String()
		})
	})
}

// story tells what happens in a world.
type story struct {
	*world
	told  strings.Builder
	nodes []string
}

func newStory(t *testing.T) *story {
	s := &story{world: newWorld(t)}
	s.Watch = s.tell
	return s
}

func (s *story) play(line string) {
	if line == "users" {
		for _, u := range view.Users(s.State, s.Now()) {
			fmt.Fprintf(&s.told, "%s: %d CPUs, weight %v, %d idle, usage %.1f, factor %v\n", u.Name, u.CPUsInUse, u.WeightInUse, u.Idle, u.Usage, u.Factor)
		}
		return
	}
	id, isWhy := strings.CutPrefix(line, "why ")
	if !isWhy {
		s.do("%s", line)
		s.must(s.Schedule())
		return
	}
	s.told.WriteString(s.why(id))
}

func (w *world) why(id string) string {
	why, ok := explain.Why(w.State, parse(w, events.ParseJobID, id), w.Now())
	if !ok {
		w.tb.Fatalf("%s is not in the queue", id)
	}
	text := fmt.Sprintf("[%s] %s\n", why.Reason, why.Summary)
	for _, detail := range slices.Concat(why.Details, []string{why.Suggestion}) {
		if detail != "" {
			text += "  " + detail + "\n"
		}
	}
	return text
}

func (s *story) tell(e *events.Event) {
	var text string
	switch data := e.Data.(type) {
	case *events.SlotMatched:
		node := string(data.Host)
		if s.State.Slot(data.Host, data.Slot) != nil && len(s.State.Host(data.Host).Ad.Slots[data.Slot-1].GPUProperties) > 0 {
			node += fmt.Sprint(data.GPUIDs)
		}
		if s.nodes = append(s.nodes, node); len(s.nodes) == data.Nodes {
			text, s.nodes = fmt.Sprintf("%s starts on %s", data.Job, strings.Join(s.nodes, " ")), nil
		}
	case *events.ReservationMade:
		if !data.Turn {
			text = describeReservation(data, s.began)
		}
	case *events.ReservationEnded:
		text = fmt.Sprintf("%s loses its reservation", data.Job)
	case *events.HostDrained, *events.HostUndrained:
		if e.Actor == events.ActorController {
			text = string(e.Type)
		}
	case *events.JobVacating:
		if data.Cause == events.CausePreempted || data.Cause == events.CauseEvicted {
			text = fmt.Sprintf("%s is evicted: %s", data.Job, data.Reason)
		}
	default:
	}
	if text != "" && e.Time.After(s.began) {
		text = fmt.Sprintf("%s: %s", e.Time.Sub(s.began), text)
	}
	if text != "" {
		fmt.Fprintln(&s.told, text)
	}
}

func describeReservation(r *events.ReservationMade, began time.Time) string {
	var what []string
	for _, slot := range r.Slots {
		what = append(what, fmt.Sprintf("%s:%d", slot.Host, slot.Resources.CPUs))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Limits)) {
		what = append(what, fmt.Sprintf("%s:%v", name, r.Limits[name]))
	}
	if r.Turn {
		return fmt.Sprintf("%s has its turn on %s", r.Job, strings.Join(what, " "))
	}
	how := ""
	if r.Strict {
		how = " strictly"
	}
	return fmt.Sprintf("%s reserves %s%s for %s", r.Job, strings.Join(what, " "), how, r.Start.Sub(began))
}
