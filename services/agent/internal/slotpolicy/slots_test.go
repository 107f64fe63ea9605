package slotpolicy

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/machine"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// monday is a Monday at 06:59.
func monday() time.Time { return time.Date(2026, 1, 5, 6, 59, 0, 0, time.UTC) }

func slotsOf(t *testing.T, text string, activity *machine.Activity) *Slots {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := config.Load(path, config.Options{Hostname: "a", CPUs: 2, Memory: 1024})
	if err != nil {
		t.Fatal(err)
	}
	host, err := loaded.Host(config.Machine{})
	if err != nil {
		t.Fatal(err)
	}
	platform := map[string]events.Expression{"OpSys": `"LINUX"`, "Arch": `"X86_64"`}
	return New("a", host, platform, &Gauges{Read: func() machine.Activity { return *activity }})
}

func taskOf(owner string) *hostapi.Task {
	return &hostapi.Task{
		Slot: 1, SlotName: "slot1@a", Resources: events.Resources{CPUs: 1, Memory: 100},
		Ad: map[string]events.Expression{"Owner": events.Expression(`"` + owner + `"`)},
	}
}

func TestAdHasOnlyWhatThePoolNeeds(t *testing.T) {
	s := slotsOf(t, `
		Quiet = LoadAvg < 1
		ARCH = "mine"
		STARTD_ATTRS = Quiet, ARCH
		START = Quiet
		PREEMPT = KeyboardIdle < 5 && TARGET.Nice`, &machine.Activity{Load: 0.25})
	got := s.Advertise(monday()).Attributes
	for name, want := range map[string]events.Expression{
		"LoadAvg": "0.25", "KeyboardIdle": "", "PREEMPT": "KeyboardIdle < 5 && TARGET.Nice", "SUSPEND": "",
		"OpSys": `"LINUX"`, "ARCH": `"mine"`, "Arch": "",
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
}

func TestStartIsAskedAgain(t *testing.T) {
	s := slotsOf(t, `START = Owner == "alice" || ClockMin < 7 * 60 && ClockDay == 1`, new(machine.Activity))
	early, late := monday(), monday().Add(time.Minute)
	if s.Verdict(early) != s.Verdict(early.Add(-time.Hour)) || s.Verdict(early) == s.Verdict(late) {
		t.Errorf("the verdict is %s at 06:59 and %s at 07:00", s.Verdict(early), s.Verdict(late))
	}
	if got := s.Refusal(taskOf("bob"), early) + s.Refusal(taskOf("alice"), late); got != "" {
		t.Errorf("refused: %s", got)
	}
	if got := s.Refusal(taskOf("bob"), late); got != "START is false on slot1@a" {
		t.Errorf("bob at 07:00: %q", got)
	}
	if got := s.Refusal(&hostapi.Task{}, late); got != "" {
		t.Errorf("a local job: %q", got)
	}
}

func TestStartThatOnlyTheSchedulerCanJudgeStands(t *testing.T) {
	if got := slotsOf(t, `START = PartitionableSlot =?= true`, nil).Refusal(taskOf("bob"), monday()); got != "" {
		t.Error(got)
	}
}

func TestJobsPartOfTheLoad(t *testing.T) {
	s := slotsOf(t, `START = LoadAvg - CondorLoadAvg < 0.3`, &machine.Activity{Load: 2})
	now := monday()
	for range 600 {
		now = now.Add(time.Second)
		s.gauges.Charge(now, 2)
	}
	if busy, later := s.Verdict(now), s.Verdict(now.Add(time.Minute)); busy != "true" || later != "false" {
		t.Errorf("START is %s while the load is the jobs' own, and %s once it is not", busy, later)
	}
}
