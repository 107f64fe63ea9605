package policy_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/audit"
	"github.com/roost-sched/roost/services/internal/core/allocation"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// exchange is a controller, a dedicated scheduler and agents, whose messages a
// test carries. The audit reads every commit.
type exchange struct {
	*world
	matchmaker *policy.Matchmaker
	again      time.Time
	checker    *audit.Checker
	// committed, if set, sees each commit.
	committed func([]events.Event)
	// replica is the dedicated scheduler's, and unread what it has yet to apply.
	replica *projection.State
	unread  []events.Event
}

func newExchange(tb testing.TB) *exchange {
	w := newWorld(tb)
	return &exchange{world: w, matchmaker: policy.NewMatchmaker(w.Now()), checker: audit.NewChecker(), replica: projection.New()}
}

// commit is the controller's loop: it decides and stores until nothing is left to store.
func (x *exchange) commit() {
	for {
		var err error
		x.again, err = x.matchmaker.Run(&x.Tx, x.Now())
		x.must(err)
		commit := x.Tx.Take()
		if len(commit) == 0 {
			return
		}
		for i := range commit {
			x.must(x.checker.Check(&commit[i]))
		}
		x.must(x.checker.EndCommit())
		if x.unread = append(x.unread, commit...); x.committed != nil {
			x.committed(commit)
		}
	}
}

// advance lets time pass, with the controller's alarms on the way.
func (x *exchange) advance(until time.Time) {
	for x.Now().Before(until) {
		next := until
		for _, alarm := range []time.Time{x.again, x.matchmaker.Deadline(x.State)} {
			if alarm.After(x.Now()) && alarm.Before(next) {
				next = alarm
			}
		}
		x.Tx.SetTime(next)
		x.commit()
	}
}

func (x *exchange) deliver(c *rules.Command) {
	x.must(x.Do(*c))
	x.commit()
}

// dedicatedReads returns the dedicated scheduler's answer to the log so far, or nil.
func (x *exchange) dedicatedReads() *rules.Command {
	for i := range x.unread {
		x.must(x.replica.Apply(&x.unread[i]))
	}
	x.unread = nil
	if allocations := allocation.Answer(x.replica, x.Now()); allocations != nil {
		return &rules.Command{Allocate: allocations}
	}
	return nil
}

// agentReads returns an agent's answer to its work, or nil: it accepts offers,
// stops what it is asked to, and reports the runs of the jobs that have exited.
func (x *exchange) agentReads(h *projection.Host, exited func(events.JobID) bool) *rules.Command {
	var reports []hostapi.Report
	for _, run := range view.Work(x.State, h, x.State.Seq).Runs {
		r := hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Ended}
		switch {
		case run.Phase == hostapi.Offered:
			r.Kind = hostapi.Accepted
		case run.Phase == hostapi.Stopping:
			r.Result = &events.Result{Outcome: events.OutcomeStopped}
		case run.Phase == hostapi.Active && exited(x.State.Claim(run.Claim).JobID):
			r.Result = &events.Result{Outcome: events.OutcomeExited, Exit: new(events.Exit)}
		default:
			continue
		}
		reports = append(reports, r)
	}
	if reports == nil {
		return nil
	}
	return &rules.Command{Report: &rules.Report{Host: h.Name, Reports: hostapi.Reports{Session: h.Session, Reports: reports}}}
}

// TestExchange runs the scripts in testdata/exchange. Besides the lines of a
// story, which reach the controller at once, they have:
//
//	dedicated          the dedicated scheduler reads the log, and sends a message
//	agent HOST [JOB]   an agent reads its work, and sends a message. JOB has exited there
//	deliver N          message N reaches the controller, perhaps not for the first time
//	attend             so does the dedicated scheduler's sign of life
//	elect              another controller takes over
//
// The expected text has a line for each message and each commit.
func TestExchange(t *testing.T) {
	datadriven.Walk(t, "testdata/exchange", func(t *testing.T, path string) {
		var s *script
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "story" {
				s = &script{exchange: newExchange(t)}
				s.committed = s.tell
			}
			s.told.Reset()
			for line := range strings.SplitSeq(d.Input, "\n") {
				s.play(line)
			}
			return s.told.String()
		})
	})
}

type script struct {
	*exchange
	told     strings.Builder
	messages []*rules.Command
}

func (s *script) play(line string) {
	switch words := strings.Fields(line); words[0] {
	case "dedicated":
		s.send("the dedicated scheduler", s.dedicatedReads())
	case "agent":
		s.send(words[1], s.agentReads(s.State.Host(events.HostName(words[1])), func(id events.JobID) bool { return slices.Contains(words, id.String()) }))
	case "deliver":
		before := s.State.Seq
		if s.deliver(s.messages[parse(s.world, strconv.Atoi, words[1])-1]); s.State.Seq == before {
			fmt.Fprintf(&s.told, "message %s changes nothing\n", words[1])
		}
	case "attend":
		s.matchmaker.HeardDedicated(s.Now())
	case "elect":
		var err error
		s.State, err = s.State.Snapshot().State()
		s.must(err)
		s.Tx.State, s.matchmaker = s.State, policy.NewMatchmaker(s.Now())
	case "wait":
		s.advance(s.Now().Add(s.duration(words[1])))
	case "why":
		s.told.WriteString(s.why(words[1]))
	default:
		s.do("%s", line)
	}
	s.commit()
}

func (s *script) send(from string, c *rules.Command) {
	if c == nil {
		fmt.Fprintf(&s.told, "%s has nothing to say\n", from)
		return
	}
	var parts []string
	for _, a := range c.Allocate {
		where := " its room"
		if a.Nodes != nil {
			where = ""
		}
		for _, node := range a.Nodes {
			where += " " + string(node.Host)
		}
		parts = append(parts, fmt.Sprintf("%s gets%s", a.Job, where))
	}
	if c.Report != nil {
		for _, r := range c.Report.Reports.Reports {
			parts = append(parts, fmt.Sprintf("%s %s", s.State.Claim(r.Claim).JobID, r.Kind))
		}
	}
	s.messages = append(s.messages, c)
	fmt.Fprintf(&s.told, "message %d from %s: %s\n", len(s.messages), from, strings.Join(slices.Compact(parts), ", "))
}

func (s *script) tell(commit []events.Event) {
	var parts []string
	for _, e := range commit {
		switch data := e.Data.(type) {
		case *events.ReservationMade:
			parts = append(parts, describeReservation(data, s.began))
		case *events.SlotMatched:
			if data.Node == 0 {
				parts = append(parts, fmt.Sprintf("%s matches %s to", e.Actor, data.Job))
			}
			parts[len(parts)-1] += " " + string(data.Host)
		case *events.ReservationEnded, *events.SlotClaimed, *events.ClaimActivated, *events.JobVacating, *events.JobCompleted, *events.JobRequeued:
			parts = append(parts, fmt.Sprintf("%s %s", e.Type, data.(events.AboutJobs).Jobs().Job))
		default:
		}
	}
	if parts != nil {
		fmt.Fprintf(&s.told, "commit at %s: %s\n", s.Now().Sub(s.began), strings.Join(slices.Compact(parts), "; "))
	}
}
