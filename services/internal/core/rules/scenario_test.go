package rules_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// TestScenarios runs the stories in testdata. Each line is a step, after which
// the pool schedules, hosts accept, and runs that are asked to stop do so. The
// expected text is the events. Run with -rewrite to update it.
//
//	host NAME CPUS | config JSON | submit USER JSON | edit ID JSON | wait DURATION
//	hold|release|remove|vacate ID | exit ID NODE CODE | oom ID | silence HOST | lose HOST | drain HOST
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := scenario{newWorld(), t, map[events.HostName]bool{}}
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for line := range strings.Lines(d.Input) {
				if err := s.step(strings.SplitN(strings.TrimSpace(line), " ", 3)); err != nil {
					fmt.Fprintln(&out, "refused:", err)
				}
				s.settle()
			}
			for _, e := range s.Take() {
				if text := tell(e.Data); text != "" {
					fmt.Fprintln(&out, e.Type, text)
				}
			}
			return out.String()
		})
	})
}

type scenario struct {
	*world
	t *testing.T
	// silent hosts report nothing until they are lost.
	silent map[events.HostName]bool
}

func (s scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s scenario) step(words []string) (err error) {
	target, _ := events.ParseTarget(words[1])
	action, last := &rules.JobAction{Target: target}, words[len(words)-1]
	switch words[0] {
	case "host":
		cpus, _ := strconv.Atoi(last)
		slot := events.SlotAd{Resources: events.Resources{CPUs: cpus, Memory: 4096}, Partitionable: true}
		return s.join(events.HostName(words[1]), "agent", events.HostAd{Slots: []events.SlotAd{slot}})
	case "config":
		config := events.DefaultPoolConfig()
		s.must(json.Unmarshal([]byte(last), &config))
		_, err = s.do(rules.Command{Configure: &config})
	case "submit":
		spec := events.JobSpec{Executable: "job"}
		s.must(json.Unmarshal([]byte(last), &spec))
		_, err = s.submit(rules.Caller{Name: events.UserName(words[1]), Role: events.RoleUser}, events.ClusterSpec{Jobs: []events.JobSpec{spec}}, "")
	case "edit":
		edit := &rules.Edit{Target: target}
		s.must(json.Unmarshal([]byte(last), &edit.Edit))
		_, err = s.do(rules.Command{Edit: edit})
	case "hold":
		_, err = s.do(rules.Command{Hold: action})
	case "release":
		_, err = s.do(rules.Command{Release: action})
	case "remove":
		_, err = s.do(rules.Command{Remove: action})
	case "vacate":
		_, err = s.do(rules.Command{Vacate: action})
	case "drain":
		_, err = s.do(rules.Command{Drain: &rules.Drain{Host: events.HostName(last), Evict: true}})
	default:
		return s.happen(words[0], target.JobID(), last)
	}
	return err
}

func (s scenario) happen(what string, id events.JobID, arguments string) error {
	switch what {
	case "wait":
		d, err := time.ParseDuration(arguments)
		s.pass(d)
		return err
	case "silence":
		s.silent[events.HostName(arguments)] = true
		return nil
	case "lose":
		delete(s.silent, events.HostName(arguments))
		h := s.State.Host(events.HostName(arguments))
		_, err := s.do(rules.Command{Report: &rules.Report{Host: h.Name, Reports: hostapi.Reports{Session: h.Session, Leaving: true}}})
		return err
	case "oom":
		hold := &events.Hold{Code: events.HoldOverMemory, Reason: "over its memory"}
		return s.report(s.State.Job(id).Attempt.Nodes[0].Claim, ended(events.OutcomeFailed, nil, hold))
	}
	var node int
	exit := new(events.Exit)
	_, err := fmt.Sscan(arguments, &node, &exit.Code)
	s.must(err)
	nodes := s.State.Job(id).Attempt.Nodes
	if len(nodes) > 1 {
		return s.report(nodes[node].Claim, hostapi.Report{Kind: hostapi.Exited, Exit: exit})
	}
	return s.report(nodes[node].Claim, ended(events.OutcomeExited, exit, nil))
}

func (s scenario) settle() {
	for before := s.State.Seq - 1; before != s.State.Seq; {
		before = s.State.Seq
		gangs, err := s.decide()
		s.must(err)
		if gangs != nil {
			_, err = s.do(rules.Command{Allocate: gangs})
			s.must(err)
		}
		for _, c := range s.claims() {
			if s.silent[c.Host.Name] {
				continue
			}
			report := hostapi.Report{Kind: hostapi.Accepted}
			if c.Job != nil && c.Job.Attempt.Stop != nil {
				report = ended(events.OutcomeStopped, nil, nil)
			}
			s.must(s.report(c, report))
		}
	}
}

// tell returns what a story needs of an event, or "" to leave it out.
func tell(data events.Data) string {
	switch e := data.(type) {
	case *events.SlotMatched:
		return fmt.Sprintf("%s claim %d on %s, %d MiB, reused %t", e.Job, e.Claim, e.Host, e.Resources.Memory, e.Reused)
	case *events.ClaimReleased:
		return fmt.Sprint("claim ", e.Claim)
	case *events.JobHeld:
		return fmt.Sprintf("%s ×%d code %d: %s", e.Job, e.Count, e.Code, e.Reason)
	case *events.JobRemoved:
		return fmt.Sprintf("%s ×%d: %s", e.Job, e.Count, e.Reason)
	case *events.JobReleased:
		return fmt.Sprintf("%s ×%d", e.Job, e.Count)
	case *events.JobRequeued:
		return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.Job, e.Cause, e.Reason), ": ")
	case *events.JobScheduled:
		return fmt.Sprintf("%s ×%d at %s", e.Job, e.Count, e.At.Format(time.DateTime))
	case *events.JobVacating:
		return fmt.Sprintf("%s %s", e.Job, e.Cause)
	case *events.JobCompleted:
		return fmt.Sprintf("%s exit %d", e.Job, e.Code)
	default:
		return ""
	}
}
