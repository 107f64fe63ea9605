package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// recording is a pool whose log is kept.
type recording struct {
	*Pool
	t   *testing.T
	log []events.Event
}

func newRecording(t *testing.T, hosts ...events.HostName) *recording {
	r := &recording{Pool: NewPool(time.Unix(1_800_000_000, 0)), t: t}
	r.Watch = func(e *events.Event) { r.log = append(r.log, *e) }
	r.do(rules.Command{Configure: new(events.DefaultPoolConfig())})
	r.do(rules.Command{SetLimit: &events.LimitSet{Name: "solver", Limit: 1}})
	for _, name := range hosts {
		slot := events.SlotAd{Resources: events.Resources{CPUs: 4, Memory: 4096}, Partitionable: true}
		r.must(r.Join(name, events.HostAd{Slots: []events.SlotAd{slot}}))
	}
	return r
}

func (r *recording) must(err error) {
	r.t.Helper()
	if err = cmp.Or(err, r.Schedule()); err != nil {
		r.t.Fatal(err)
	}
}

func (r *recording) do(c rules.Command) { r.must(r.Do(c)) }

func (r *recording) wait(d time.Duration) { r.must(r.RunUntil(r.Now().Add(d))) }

func (r *recording) submit(owner events.UserName, spec events.JobSpec, length time.Duration) *rules.JobAction {
	spec.Executable = "/job"
	id, err := r.Submit(owner, events.ClusterSpec{Jobs: []events.JobSpec{spec}}, length)
	r.must(err)
	return &rules.JobAction{Target: id.Target()}
}

func (r *recording) replay(change Change) *Comparison {
	h := NewHistory()
	for i := range r.log {
		r.must(h.Add(r.log[i : i+1]))
	}
	c, err := h.Replay(r.t.Context(), change, func(int) {})
	r.must(err)
	return c
}

// TestUnchangedReplayIsTheRecording has a pool without delays, so the two must agree exactly.
func TestUnchangedReplayIsTheRecording(t *testing.T) {
	for seed := range uint64(10) {
		r, random := newRecording(t, "a", "b"), rand.New(rand.NewPCG(seed, 0))
		for range 80 {
			spec := []events.JobSpec{
				{Count: 5}, {RequestCPUs: 3}, {Universe: events.Parallel, MachineCount: 6}, {Requirements: `Machine == "b"`, Count: 2},
				{ConcurrencyLimits: map[events.LimitName]events.Amount{"solver": 1}}, {Count: 4, MaxRunning: 1}, {Hold: true},
			}[random.IntN(7)]
			r.submit(events.UserName(fmt.Sprint("user", random.IntN(3))), spec, time.Duration(1+random.Int64N(int64(20*time.Minute))))
			r.wait(time.Duration(random.Int64N(int64(5 * time.Minute))))
			some := &rules.JobAction{Target: (1 + events.ClusterID(random.IntN(int(r.State.LastCluster)))).Target()}
			// Some of these find nothing to do.
			_ = r.Do([]rules.Command{
				{Release: some}, {Release: some}, {Edit: &rules.Edit{Target: some.Target, Edit: events.JobEdit{Priority: new(5)}}},
				{Drain: &rules.Drain{Host: "a"}}, {Undrain: &events.HostUndrained{Host: "a"}}, {Undrain: &events.HostUndrained{Host: "a"}},
			}[random.IntN(6)])
			r.must(nil)
			r.wait(time.Duration(1 + random.Int64N(int64(time.Minute))))
		}
		r.do(rules.Command{Undrain: &events.HostUndrained{Host: "a"}})
		r.wait(100 * time.Hour)
		c := r.replay(Change{})
		if c.Recorded.MeanWait < 60 || math.Abs(float64(c.MeanWait-c.Recorded.MeanWait)) > 1e-6 || c.Jobs != c.Recorded.Jobs || c.MaxWait != c.Recorded.MaxWait {
			t.Errorf("seed %d: the replay has %+v, and the recording %+v", seed, c.Figures, c.Recorded)
		}
	}
}

func summary(c *Comparison) string {
	var text strings.Builder
	for _, u := range append(c.Users, c.Limits...) {
		fmt.Fprintf(&text, "%s: %d→%d starts, %.0f→%.0f s, %.1f→%.1f h; ", u.Name, u.Recorded.Starts, u.Starts, u.Recorded.MeanWait, u.MeanWait, u.Recorded.CoreHours, u.CoreHours)
	}
	return fmt.Sprint(text.String(), c.Unstarted, " unstarted")
}

func TestWhatIf(t *testing.T) {
	r := newRecording(t, "a")
	r.submit("alice", events.JobSpec{Count: 3, ConcurrencyLimits: map[events.LimitName]events.Amount{"solver": 1}}, time.Hour)
	r.wait(4 * time.Hour)
	parent := r.submit("bob", events.JobSpec{Count: 2, RequestCPUs: 4}, time.Hour)
	r.submit("carol", events.JobSpec{After: []events.Target{parent.Target}}, time.Hour)
	r.wait(4 * time.Hour)
	limit := func(size events.Amount) func(events.PoolConfig) events.PoolConfig {
		return func(config events.PoolConfig) events.PoolConfig {
			config.Limits = map[events.LimitName]events.Amount{"solver": size}
			return config
		}
	}
	const alice, others = "3→3 starts, 3600→%d s, 3.0→3.0 h; ", "bob: 2→2 starts, 1800→%d s, 8.0→8.0 h; carol: 1→1 starts, 7200→%d s, 1.0→1.0 h; "
	for _, test := range []struct {
		change Change
		want   string
	}{
		{Change{Config: limit(3)}, fmt.Sprintf("alice: "+alice+others+"solver: "+alice+"0 unstarted", 0, 1800, 7200, 0)},
		{Change{Hosts: map[events.HostName]int{"a": 1}}, fmt.Sprintf("alice: "+alice+others+"solver: "+alice+"0 unstarted", 3600, 0, 3600, 3600)},
		{Change{Config: limit(0)}, fmt.Sprintf("alice: 3→0 starts, 3600→0 s, 3.0→0.0 h; "+others+"solver: 3→0 starts, 3600→0 s, 3.0→0.0 h; 3 unstarted", 1800, 7200)},
	} {
		if got := summary(r.replay(test.change)); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestRunsEndAsTheyDid(t *testing.T) {
	r := newRecording(t, "a")
	whole := events.JobSpec{RequestCPUs: 4}
	end := func(job *rules.JobAction, result events.Result) {
		r.wait(time.Hour)
		r.must(r.report(job.Target.JobID(), hostapi.Report{Kind: hostapi.Ended, Result: &result}))
	}
	r.submit("alice", whole, time.Hour)
	// Bob's job is lost, then fails and is held for an hour, and is removed in its third run.
	job := r.submit("bob", whole, 0)
	r.wait(time.Hour)
	end(job, events.Result{Outcome: events.OutcomeLost})
	end(job, events.Result{Outcome: events.OutcomeFailed, Hold: &events.Hold{Code: events.HoldCannotStart}})
	r.wait(time.Hour)
	r.do(rules.Command{Release: job})
	r.wait(time.Second)
	// Carol gives up waiting, and Dave's job still runs when the log ends.
	impatient := r.submit("carol", whole, 0)
	r.wait(time.Hour)
	r.do(rules.Command{Remove: impatient})
	r.do(rules.Command{Remove: job})
	r.must(r.report(job.Target.JobID(), hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeStopped}}))
	r.submit("dave", whole, 0)
	r.wait(time.Hour)
	r.do(rules.Command{SetLimit: &events.LimitSet{Name: "other"}})
	const want = "alice: 1→1 starts, 0→0 s, 4.0→4.0 h; bob: 3→3 starts, 1200→%d s, 12.0→12.0 h; carol: 0→0 starts, 0→0 s, 0.0→%.1f h; dave: 1→1 starts, 0→0 s, 4.0→4.0 h; 0 unstarted"
	if got := summary(r.replay(Change{})); got != fmt.Sprintf(want, 1200, 0.0) {
		t.Error(got)
	}
	if got := summary(r.replay(Change{Hosts: map[events.HostName]int{"a": 1}})); got != fmt.Sprintf(want, 0, 4.0) {
		t.Error(got)
	}
}

func TestCronJobsRunAtTheirTimes(t *testing.T) {
	r := newRecording(t, "a")
	r.wait(time.Minute)
	r.submit("alice", events.JobSpec{CronMinute: "0", OnExitRemove: "false", RequestCPUs: 4}, 30*time.Minute)
	r.wait(2*time.Hour + 9*time.Minute)
	r.submit("bob", events.JobSpec{RequestCPUs: 4}, 15*time.Minute)
	r.wait(100 * time.Minute)
	if got := summary(r.replay(Change{})); got != "alice: 3→3 starts, 0→0 s, 6.0→6.0 h; bob: 1→1 starts, 1200→1200 s, 1.0→1.0 h; 0 unstarted" {
		t.Error(got)
	}
}
