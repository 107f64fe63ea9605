package rules_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func entries(n int, entry events.JobSpec) []events.JobSpec {
	return slices.Repeat([]events.JobSpec{entry}, n)
}

func TestSmallRequestForMuchWork(t *testing.T) {
	long := events.Expression(strconv.Quote(strings.Repeat("x", 60_000)))
	groups, limits := entries(1001, events.JobSpec{}), map[events.LimitName]events.Amount{}
	for i := range groups {
		name := "n" + strconv.Itoa(i)
		groups[i].AccountingGroup, limits[events.LimitName(name)] = events.UserName(name), 1
	}
	var parents []events.Target
	for proc := range 100_001 {
		parents = append(parents, events.Target{Cluster: 1, Proc: proc})
	}
	for name, c := range map[string]struct {
		spec  events.ClusterSpec
		field string
	}{
		"counts that add up":     {events.ClusterSpec{Common: events.JobSpec{Rank: "ProcId"}, Jobs: entries(100, events.JobSpec{Count: 10_000})}, "count"},
		"long text, many apart":  {events.ClusterSpec{Jobs: entries(1, events.JobSpec{Count: 10_000, Rank: "ProcId", Requirements: long})}, "count"},
		"long text, many listed": {events.ClusterSpec{Common: events.JobSpec{Rank: long}, Jobs: entries(10_000, events.JobSpec{})}, "count"},
		"long text, many parts":  {events.ClusterSpec{Gang: true, Jobs: entries(1, events.JobSpec{Universe: events.Parallel, Count: 60_000, Rank: long})}, "count"},
		"costly requests": {events.ClusterSpec{Jobs: entries(1, events.JobSpec{
			Count: 10_000, RequestMemoryExpr: "size(strcat(A, A, A, A, A, A, A, A, ProcId))", Attributes: map[string]events.Expression{"A": long[:10_000] + `"`},
		})}, "count"},
		"a gang's parents": {events.ClusterSpec{Gang: true, Jobs: entries(1, events.JobSpec{Universe: events.Parallel, After: parents})}, "after"},
		"groups":           {events.ClusterSpec{Jobs: groups}, "accounting_group"},
		"limits":           {events.ClusterSpec{Jobs: entries(1, events.JobSpec{ConcurrencyLimits: limits})}, "concurrency_limits"},
	} {
		c.spec.Common.Executable = "job"
		if _, err := rules.NewSubmit(admin(), c.spec, "", nil); !strings.HasSuffix(refusedField(err), c.field) {
			t.Errorf("%s: got %v, want a refusal of %s", name, err, c.field)
		}
	}

	h := newHistory(t, 0)
	cluster := h.queue(events.JobSpec{}, entries(1000, events.JobSpec{Count: 100})...).ID.Cluster
	heavy := map[string]events.Expression{"A": long, "B": long, "C": long, "D": long, "E": long}
	for _, edit := range []events.JobEdit{{Rank: new(events.Expression("ProcId"))}, {Attributes: heavy}} {
		if _, err := h.do(rules.Command{Edit: &rules.Edit{Target: cluster.Target(), Edit: edit}}); refusedField(err) != "count" {
			t.Errorf("an edit: %v", err)
		}
	}
	if err := h.join("a", "one", events.HostAd{Attributes: heavy, Slots: make([]events.SlotAd, 4096)}); refusedField(err) != "ad.attributes" {
		t.Errorf("a join: %v", err)
	}
}

func TestTooManyMatchMacros(t *testing.T) {
	h := newHistory(t, 0)
	h.must(h.join("a", "one", h.hostAd()))
	j := h.queue(events.JobSpec{}, events.JobSpec{SubmitMacros: true, Arguments: slices.Repeat([]string{"$$(Cpus)"}, 1001)})
	scenario{h.world, t, nil}.settle()
	if j.State != events.Held || !strings.Contains(j.Hold.Reason, "limit of 1000") {
		t.Errorf("the job is %s: %v", j.State, j.Hold)
	}
}

func TestHostThatReadsProcIdSplitsOnlySmallClusters(t *testing.T) {
	h := newHistory(t, 0)
	h.queue(events.JobSpec{}, events.JobSpec{Count: 3})
	large := h.queue(events.JobSpec{}, events.JobSpec{Count: 1_000_000})
	h.must(h.join("a", "one", events.HostAd{Attributes: map[string]events.Expression{"Start": "ProcId > 0"}}))
	if _, _, seen := large.Queue.Part(0).Profile.Ad.Lookup("procid"); seen || h.State.QueueCount() != 4 {
		t.Errorf("there are %d queues; the first job's ProcId stands for all: %t", h.State.QueueCount(), seen)
	}
}

func TestQueueStaysInOrderThroughLargeEvents(t *testing.T) {
	h := newHistory(t, 0)
	const n = 300
	q := h.queue(events.JobSpec{}, events.JobSpec{}).Queue
	middle := &rules.JobAction{Target: h.queue(events.JobSpec{}, entries(n, events.JobSpec{})...).ID.Cluster.Target()}
	h.queue(events.JobSpec{}, entries(n, events.JobSpec{})...)
	edit := &rules.Edit{Target: middle.Target, Edit: events.JobEdit{BatchName: new("b")}}
	for i, command := range []rules.Command{{Edit: edit}, {Hold: middle}, {Release: middle}, {Remove: middle}} {
		_, err := h.do(command)
		h.must(err)
		idle := slices.DeleteFunc(slices.Collect(h.State.Jobs(events.JobID{})), func(j *projection.Job) bool { return j.State != events.Idle })
		if !slices.Equal(q.Jobs, idle) || q.Len != len(idle) {
			t.Fatalf("after command %d the queue has %d records for %d idle jobs, or is out of order", i, len(q.Jobs), len(idle))
		}
	}
}

// BenchmarkLargeCommand times single commands that touch very many jobs, for
// which the controller does nothing else.
func BenchmarkLargeCommand(b *testing.B) {
	const n = 100_000
	listed := events.ClusterSpec{Common: events.JobSpec{Executable: "job"}, Jobs: entries(n, events.JobSpec{})}
	like := events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "job", Count: 10 * n}}}
	child := events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "job"}}}
	for proc := range n {
		child.Jobs[0].After = append(child.Jobs[0].After, events.Target{Cluster: 1, Proc: proc})
	}
	first := events.ClusterID(1).Target()
	join := &rules.Join{Host: "a"}
	join.Agent, join.Session, join.Ad.Attributes = "agent", "session", map[string]events.Expression{"Start": "ProcId > 0"}
	for name, c := range map[string]struct {
		queued  []events.ClusterSpec
		command rules.Command
	}{
		"edit":            {[]events.ClusterSpec{listed, listed}, rules.Command{Edit: &rules.Edit{Target: first, Edit: events.JobEdit{BatchName: new("b")}}}},
		"remove parents":  {[]events.ClusterSpec{like, child}, rules.Command{Remove: &rules.JobAction{Target: first}}},
		"host reads proc": {[]events.ClusterSpec{like}, rules.Command{Join: join}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				w := newWorld()
				for _, spec := range c.queued {
					if _, err := w.submit(admin(), spec, ""); err != nil {
						b.Fatal(err)
					}
				}
				b.StartTimer()
				if _, err := w.do(c.command); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
