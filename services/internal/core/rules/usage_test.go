package rules_test

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// bench is a world whose hosts accept all that they are offered.
type bench struct {
	*world
	t *testing.T
}

func newBench(t *testing.T, hosts ...events.HostName) bench {
	t.Helper()
	b := bench{newWorld(), t}
	for _, host := range hosts {
		b.add(host, 2, nil)
	}
	return b
}

func (b bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) add(host events.HostName, cpus int, attributes map[string]events.Expression) {
	b.t.Helper()
	slot := events.SlotAd{Resources: events.Resources{CPUs: cpus, Memory: 1 << 30, Disk: 9000}, Partitionable: true}
	b.must(b.join(host, "agent", events.HostAd{Slots: []events.SlotAd{slot}, Attributes: attributes}))
}

func (b bench) queue(spec events.JobSpec) events.JobID {
	b.t.Helper()
	spec.Executable = "job"
	result, err := b.submit(admin(), events.ClusterSpec{Jobs: []events.JobSpec{spec}}, "")
	b.must(err)
	b.after(0)
	return events.JobID{Cluster: result.Cluster}
}

// after lets time pass, and then the pool act.
func (b bench) after(d time.Duration) {
	b.t.Helper()
	b.pass(d)
	_, err := b.decide()
	b.must(err)
	for _, c := range b.claims() {
		if c.Phase == projection.Matched {
			b.must(b.report(c, hostapi.Report{Kind: hostapi.Accepted}))
		}
	}
}

func (b bench) end(id events.JobID, result events.Result) {
	b.t.Helper()
	b.must(b.report(b.State.Job(id).Attempt.Nodes[0].Claim, hostapi.Report{Kind: hostapi.Ended, Result: &result}))
}

func (b bench) expect(id events.JobID, want map[events.Expression]string) {
	b.t.Helper()
	record := b.State.Job(id).Measured(b.Meter)
	for text, value := range want {
		if got := record.Ad(b.Now(), b.State.Expressions).Eval(text).String(); got != value {
			b.t.Errorf("%s is %s, want %s", text, got, value)
		}
	}
}

func TestPolicyActsOnlyOnFiguresThatItHas(t *testing.T) {
	const stalled = "JobStatus == 2 && time() - JobCurrentStartDate > 8 && "
	idle, busy := events.Usage{UserCPU: 0.1, PeakMemory: 58}, events.Usage{UserCPU: 9, PeakMemory: 58}
	for name, c := range map[string]struct {
		guard events.Expression
		// usage was measured this long after the start, or never if that is 0.
		usage    events.Usage
		measured time.Duration
		// evidence is the end of the reason, or "-" if the job runs on.
		evidence string
	}{
		"a busy job":                          {stalled + "RemoteUserCpu < 0.5", busy, 9 * time.Second, "-"},
		"a stalled job":                       {stalled + "RemoteUserCpu + RemoteSysCpu < 0.5", idle, 9 * time.Second, " (RemoteSysCpu = 0.0, RemoteUserCpu = 0.1)"},
		"figures from before the time was up": {stalled + "RemoteUserCpu < 0.5", idle, time.Second, "-"},
		"no figures":                          {stalled + "RemoteUserCpu < 0.5", idle, 0, "-"},
		"no figures, taken as zero":           {stalled + "(RemoteUserCpu ?: 0) < 0.5", idle, 0, "-"},
		"no figure for the disk":              {stalled + "DiskUsage < 10", idle, 9 * time.Second, "-"},
		"no request for disk":                 {"DiskUsage > RequestDisk", events.Usage{PeakDisk: 70}, time.Second, "-"},
		"no figures, and another cause":       {"MemoryUsage > 40 || RemoteWallClockTime > 8", idle, 0, ""},
		"memory":                              {"MemoryUsage > 40", idle, time.Second, " (MemoryUsage = 58)"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "a")
			id := b.queue(events.JobSpec{PeriodicRemove: c.guard})
			at := b.Now().Add(c.measured)
			b.Meter = func(events.HostName, events.Seq) (events.Usage, time.Time, bool) { return c.usage, at, c.measured > 0 }
			b.Take()
			b.after(10 * time.Second)
			if c.evidence == "-" {
				if state := b.State.Job(id).State; state != events.Running {
					t.Fatalf("the job is %s", state)
				}
				return
			}
			removed := b.Take()[0].Data.(*events.JobRemoved)
			if want := "periodic_remove is true: " + string(c.guard) + c.evidence; removed.Reason != want {
				t.Errorf("the reason is %q, want %q", removed.Reason, want)
			}
			if recorded := removed.Usage != nil && *removed.Usage == c.usage; recorded != (c.evidence != "") {
				t.Errorf("the event has the figures %+v", removed.Usage)
			}
		})
	}
}
