package rules_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// runGang takes a gang from its submission to its end, and returns the bytes that its hosts were sent.
func runGang(tb testing.TB, hosts, nodes int) (sent int) {
	tb.Helper()
	w := newWorld()
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	for h := range hosts {
		slot := events.SlotAd{Resources: events.Resources{CPUs: nodes / hosts, Memory: 1 << 30}, Partitionable: true}
		must(w.join(events.HostName(fmt.Sprintf("h%05d", h)), "agent", events.HostAd{
			Slots: []events.SlotAd{slot}, Attributes: map[string]events.Expression{hostapi.RostersAttribute: "true"},
		}))
	}
	spec := events.JobSpec{Executable: "job", Universe: events.Parallel, MachineCount: nodes, Attributes: map[string]events.Expression{"ParallelShutdownPolicy": `"WAIT_FOR_ALL"`}}
	_, err := w.submit(admin(), events.ClusterSpec{Jobs: []events.JobSpec{spec}}, "")
	must(err)
	allocations, err := w.decide()
	must(err)
	must(w.allocate(allocations))
	for _, h := range w.State.Hosts() {
		text, err := json.Marshal(view.Work(w.State, h, 0))
		var work hostapi.Work
		must(err)
		must(json.Unmarshal(text, &work))
		work.Unpack()
		sent += len(text)
		for _, run := range work.Runs {
			if gang := run.Task.Gang; len(gang) != nodes || gang[run.Task.Node] != (hostapi.Node{Run: run.ID, Host: h.Name, CPUs: 1}) ||
				gang[nodes-1].CPUs != 1 || run.Task.Node == 0 && gang[nodes-1].Host == "" {
				tb.Fatalf("node %d is told of %d nodes, and of itself as %+v", run.Task.Node, len(gang), gang[run.Task.Node])
			}
		}
	}
	claims := w.claims()
	for _, report := range []hostapi.Report{{Kind: hostapi.Accepted}, {Kind: hostapi.Exited, Exit: new(events.Exit)}, ended(events.OutcomeExited, new(events.Exit), nil)} {
		// The last node answers first, and then the others in order.
		for _, c := range append([]*projection.Claim{claims[nodes-1]}, claims[:nodes-1]...) {
			must(w.report(c, report))
		}
	}
	w.ReleaseUnused()
	if w.State.Counts().Completed != 1 {
		tb.Fatalf("the gang did not complete: %+v", w.State.Counts())
	}
	return sent
}

func (w *world) allocate(allocations []rules.Allocation) error {
	_, err := w.do(rules.Command{Allocate: allocations})
	return err
}

func TestWhatAGangsHostsAreSentGrowsAsItsNodes(t *testing.T) {
	for _, hosts := range [][2]int{{4, 4}, {300, 1200}} {
		if small, large := runGang(t, hosts[0], 600), runGang(t, hosts[1], 2400); large > 5*small {
			t.Errorf("on %v hosts: %d bytes for 600 nodes, and %d for 2,400", hosts, small, large)
		}
	}
}

func BenchmarkLargestGang(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(runGang(b, 256, events.MaxNodes))/events.MaxNodes, "B/node")
	}
}
