package rules_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/audit"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func newHistory(t *testing.T, seed uint64) *history {
	t.Helper()
	h := &history{
		t: t, world: newWorld(), random: rand.New(rand.NewPCG(seed, 0)),
		checker: audit.NewChecker(), replica: projection.New(), seen: map[events.Type]bool{}, finished: map[events.JobID]bool{},
	}
	h.State.Effects = new(projection.Effects)
	return h
}

func (h *history) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *history) queue(common events.JobSpec, entries ...events.JobSpec) *projection.Job {
	h.t.Helper()
	common.Executable = "job"
	result, err := h.submit(admin(), events.ClusterSpec{Common: common, Jobs: entries}, "")
	h.must(err)
	h.acknowledged += result.Count
	return h.State.Job(events.JobID{Cluster: result.Cluster})
}

func refusedField(err error) string {
	if refusal, ok := errors.AsType[*rules.Error](err); ok && refusal.Kind == rules.Invalid {
		return refusal.Field
	}
	return ""
}

func TestEmptyListIsAsTheLogStoresIt(t *testing.T) {
	h := newHistory(t, 0)
	j := h.queue(events.JobSpec{Arguments: []string{"shared"}}, events.JobSpec{Count: 2, Arguments: []string{}}, events.JobSpec{})
	h.compare()
	if got := j.Spec.Get().Arguments; !slices.Equal(got, []string{"shared"}) {
		t.Errorf("the arguments are %q", got)
	}
}

func TestEntryHidesCommonAttributeOfAnyCase(t *testing.T) {
	h := newHistory(t, 0)
	j := h.queue(events.JobSpec{Attributes: map[string]events.Expression{"Size": "1"}},
		events.JobSpec{Attributes: map[string]events.Expression{"SIZE": "2"}}, events.JobSpec{})
	if got := j.Spec.Get().Attributes; len(got) != 1 || got["SIZE"] != "2" {
		t.Errorf("the attributes are %v", got)
	}
}

func TestTextThatTheLogWouldChange(t *testing.T) {
	h := newHistory(t, 0)
	j := h.queue(events.JobSpec{}, events.JobSpec{})
	if _, err := h.do(rules.Command{Hold: &rules.JobAction{Target: j.ID.Target(), Reason: "caf\xe9"}}); refusedField(err) != "reason" {
		t.Errorf("a reason that is not UTF-8: %v", err)
	}
	if _, err := h.do(rules.Command{SetFactor: &events.FactorSet{User: "caf\xe9", Factor: 1}}); refusedField(err) != "name" {
		t.Errorf("a name that is not UTF-8: %v", err)
	}
	j = h.queue(events.JobSpec{}, events.JobSpec{RequestCPUsExpr: events.Expression(`substr("` + strings.Repeat("é", 4000) + `", 1)`)})
	if reason := j.Hold.Reason; !utf8.ValidString(reason) || len(reason) > 4096 {
		t.Errorf("a hold's reason has %d bytes, or is not UTF-8", len(reason))
	}
}

func TestUsageCannotAddUpToInfinity(t *testing.T) {
	h := newHistory(t, 0)
	h.must(h.join("h0", "one", h.hostAd()))
	j := h.queue(events.JobSpec{}, events.JobSpec{MaxRetries: 1, Owner: "alice"})
	for j.State != events.Completed {
		scenario{h.world, t, nil}.settle()
		report := ended(events.OutcomeExited, &events.Exit{Code: 1}, nil)
		report.Result.Usage = events.Usage{UserCPU: 1.7e308, SystemCPU: -1.7e308}
		h.must(h.report(j.Attempt.Nodes[0].Claim, report))
	}
	h.compare()
}

func TestReleaseDoesNotHideAParentThatFailedBeforeTheSubmission(t *testing.T) {
	h := newHistory(t, 0)
	parent := h.queue(events.JobSpec{}, events.JobSpec{Count: 2}).ID
	_, err := h.do(rules.Command{Remove: &rules.JobAction{Target: parent.Target()}})
	h.must(err)
	j := h.queue(events.JobSpec{Hold: true, After: []events.Target{parent.Cluster.Target()}}, slices.Repeat([]events.JobSpec{{}}, 3)...)
	result, err := h.do(rules.Command{Release: &rules.JobAction{Target: j.ID.Cluster.Target()}})
	h.must(err)
	if j.State != events.Held || j.Hold.Code != events.HoldDependency {
		t.Fatalf("the job is %s", j.State)
	}
	if held := h.Events[result.Seq-1].Data.(*events.JobHeld); held.Count != 3 {
		t.Errorf("one event holds %d of 3 jobs", held.Count)
	}
	h.compare()
}

func TestSnapshotHasWhatEntriesShareOnce(t *testing.T) {
	h := newHistory(t, 0)
	h.queue(events.JobSpec{Environment: map[string]string{"A": "shared value"}, PeriodicRemove: "false"},
		events.JobSpec{}, events.JobSpec{Count: 2}, events.JobSpec{Priority: 1})
	for _, when := range []string{"as submitted", "once edited"} {
		stored := h.snapshot(h.State)
		if n := bytes.Count(stored, []byte("shared value")); n != 1 {
			t.Errorf("%s, the environment is stored %d times", when, n)
		}
		h.commit()
		var err error
		h.replica, err = projection.Restore(bytes.NewReader(stored))
		h.must(err)
		h.compare()
		_, err = h.do(rules.Command{Edit: &rules.Edit{Target: events.ClusterID(1).Target(), Edit: events.JobEdit{Priority: new(2)}}})
		h.must(err)
	}
}

func TestAnAdminsHoldInAnOlderLogBindsTheOwner(t *testing.T) {
	for holder, refused := range map[events.Actor]bool{"root": true, "alice": false} {
		h := newHistory(t, 0)
		j := h.queue(events.JobSpec{}, events.JobSpec{Owner: "alice"})
		held := &events.JobHeld{JobRange: j.Range(), Hold: events.Hold{Code: events.HoldByUser, Reason: "no reason"}}
		h.must(h.State.Apply(&events.Event{Seq: h.State.Seq + 1, Time: h.State.Time, Actor: holder, Type: held.Type(), Data: held}))
		_, err := h.do(rules.Command{By: rules.Caller{Name: "alice", Role: events.RoleUser}, Release: &rules.JobAction{Target: j.ID.Target()}})
		if (err != nil) != refused || (j.State == events.Held) != refused {
			t.Errorf("after a hold by %s, the owner's release gave %v and the job is %s", holder, err, j.State)
		}
	}
}

func TestAWorkflowsJobPaysForItsCPUTime(t *testing.T) {
	h := newHistory(t, 0)
	config := events.DefaultPoolConfig()
	config.OwnersPay = true
	_, err := h.do(rules.Command{Configure: &config})
	h.must(err)
	h.must(h.join("h0", "one", events.HostAd{}))
	j := h.queue(events.JobSpec{}, events.JobSpec{Owner: "alice", Universe: events.Local, APIAccess: true, Executable: events.AgentProgram})
	scenario{h.world, t, nil}.settle()
	h.pass(time.Second)
	report := ended(events.OutcomeExited, new(events.Exit), nil)
	report.Result.Usage = events.Usage{UserCPU: 3000, SystemCPU: 600}
	h.must(h.report(j.Attempt.Nodes[0].Claim, report))
	if work := h.State.Work(h.State.Account("alice"), h.State.Time); work < 3599 || work > 3600.5 {
		t.Errorf("alice is charged %v core-seconds", work)
	}
	h.compare()
}

func TestSnapshotHasThePoolsWindow(t *testing.T) {
	h := newHistory(t, 0)
	_, err := h.do(rules.Command{DrainPool: &events.Window{Until: h.Now().Add(time.Hour)}})
	h.must(err)
	h.State, err = h.State.Snapshot().State()
	h.must(err)
	for _, name := range []events.HostName{"during", "after"} {
		h.must(h.join(name, "one", h.hostAd()))
		if h.FollowWindows(); h.State.Host(name).Drained != (name == "during") {
			t.Errorf("the host that joined %s the window has drained = %t", name, h.State.Host(name).Drained)
		}
		h.pass(time.Hour)
	}
}
