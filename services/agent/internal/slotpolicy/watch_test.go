package slotpolicy

import (
	"maps"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/machine"
)

// growing is a job that takes 10 MiB more each second.
type growing struct{ second int }

func (g *growing) Usage() events.Usage {
	return events.Usage{PeakMemory: events.Megabytes(10 * g.second), UserCPU: events.Seconds(2 * g.second)}
}
func (g *growing) DiskUsage() events.Kilobytes { return 0 }

func TestWatch(t *testing.T) {
	const typing = "WANT_SUSPEND = True\nSUSPEND = KeyboardIdle < 1\nCONTINUE = KeyboardIdle > 0\n"
	for name, test := range map[string]struct {
		config string
		// want has the action of each second that has one. Someone types from second 3 to second 9.
		want  map[int]Action
		grace time.Duration
		hold  *events.Hold
	}{
		"suspends and resumes":       {config: typing, want: map[int]Action{3: Suspend, 10: Resume}},
		"SUSPEND needs WANT_SUSPEND": {config: "SUSPEND = KeyboardIdle < 1"},
		"evicts after a long suspension": {
			config: typing + `PREEMPT = Activity == "Suspended" && time() - EnteredCurrentActivity >= 4`,
			want:   map[int]Action{3: Suspend, 7: Evict}, grace: 600 * time.Second,
		},
		"retirement leaves out suspension, and cannot be undone": {
			config: typing + "PREEMPT = KeyboardIdle < 1\nMAXJOBRETIREMENTTIME = 5\nWANT_VACATE = False",
			want:   map[int]Action{3: Suspend, 10: Resume, 12: Evict},
		},
		"KILL cuts vacating short": {
			config: "PREEMPT = Owner == \"bob\" && time() - JobStart > 1\nMachineMaxVacateTime = 30\n" +
				`KILL = State == "Preempting" && time() - EnteredCurrentState == 3`,
			want: map[int]Action{2: Evict, 5: Kill}, grace: 30 * time.Second,
		},
		"a slot has a policy of its own": {
			config: "NUM_SLOTS = 2\nSLOT1_PREEMPT = TotalJobRunTime > 3", want: map[int]Action{4: Evict}, grace: 600 * time.Second,
		},
		"holds for memory": {
			config: "use POLICY : Hold_If_Memory_Exceeded", want: map[int]Action{11: Evict}, grace: 600 * time.Second,
			hold: &events.Hold{Code: events.HoldHostPolicy, Subcode: 102, Reason: "memory usage exceeded request_memory"},
		},
		"evicts for CPUs": {config: "use POLICY : Preempt_If_Cpus_Exceeded", want: map[int]Action{1: Evict}, grace: 600 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			activity, job, got := new(machine.Activity), new(growing), map[int]Action{}
			w := slotsOf(t, test.config, activity).Watch(taskOf("bob"), job, monday())
			for job.second = 1; job.second <= 15 && w.Restless(); job.second++ {
				if activity.Keyboard = time.Hour; job.second >= 3 && job.second <= 9 {
					activity.Keyboard = 0
				}
				now := monday().Add(time.Duration(job.second) * time.Second)
				action := w.Step(now)
				if action != Leave {
					got[job.second] = action
				}
				if action != Evict {
					continue
				}
				hold, grace := w.Hold(), w.Grace(now)
				if grace != test.grace || (hold == nil) != (test.hold == nil) || hold != nil && *hold != *test.hold {
					t.Errorf("grace %v, hold %+v", grace, hold)
				}
			}
			if !maps.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestConstantPolicyNeedsNoTimer(t *testing.T) {
	if slotsOf(t, `START = Owner == "bob"`, nil).Watch(taskOf("bob"), new(growing), monday()).Restless() {
		t.Error("it is restless")
	}
}

func TestAWorkflowIsSparedOnlyWhileItDoesLittle(t *testing.T) {
	slots := slotsOf(t, "PREEMPT = time() - JobStart > 5", nil)
	slots.ads = nil
	task, job := taskOf("bob"), &growing{second: 100}
	task.Slot, task.Spec.Universe, task.Spec.APIAccess, task.Spec.Executable = 0, events.Local, true, events.AgentProgram
	w := slots.Watch(task, job, monday())
	if got := w.Step(monday().Add(time.Hour)); got != Leave || !w.Restless() {
		t.Errorf("after 200 s of CPU in an hour the action is %v", got)
	}
	job.second = 1000
	if got := w.Step(monday().Add(2 * time.Hour)); got != Evict {
		t.Errorf("after 2,000 s of CPU in two hours the action is %v", got)
	}
}
