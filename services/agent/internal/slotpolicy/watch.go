package slotpolicy

import (
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Action is what the policy wants done to a job.
type Action int

// The actions.
const (
	Leave Action = iota
	Suspend
	Resume
	// Evict stops the job, which has [Watch.Grace] to end by itself.
	Evict
	// Kill cuts that time short.
	Kill
)

// activity is a claimed slot's Activity attribute.
type activity string

const (
	busy      activity = "Busy"
	suspended activity = "Suspended"
	retiring  activity = "Retiring"
	vacating  activity = "Vacating"
)

// Job is a running job, as far as a policy reads it.
type Job interface {
	Usage() events.Usage
	DiskUsage() events.Kilobytes
}

// Watch follows one run through HTCondor's activities of a claimed slot.
type Watch struct {
	slots *Slots
	task  *hostapi.Task
	job   Job
	// slotAd and jobAd are made when they are first needed, which for most runs is never.
	slotAd, jobAd *classad.Ad

	now, started, entered, vacated time.Time
	activity                       activity
	// preempted says that PREEMPT has been true, which cannot be undone.
	preempted bool
	paused    time.Duration
	charged   events.Seconds
}

// Watch begins to follow a run that has just started.
func (s *Slots) Watch(task *hostapi.Task, job Job, now time.Time) *Watch {
	return &Watch{slots: s, task: task, job: job, now: now, started: now, entered: now, activity: busy}
}

// Suspended says that an earlier agent suspended the run.
func (w *Watch) Suspended(since time.Time) {
	w.now = since
	w.enter(suspended)
}

// Reconfigure puts the run under the policy of a reloaded config.
func (w *Watch) Reconfigure(s *Slots) { w.slots = s }

func (w *Watch) policy() *config.Policy {
	if n := w.task.Slot; n > 0 && n <= len(w.slots.ads) {
		return &w.slots.host.SlotPolicies[n-1]
	}
	return &w.slots.host.Policy
}

// Restless reports whether [Watch.Step] could ever have something to do.
func (w *Watch) Restless() bool {
	may := func(e *classad.Expr) bool {
		value, constant := e.Constant()
		return !constant || value.IsTrue()
	}
	p := w.policy()
	return w.slots.Gauged() || may(p.Preempt) || may(p.WantSuspend) && may(p.Suspend) ||
		w.activity == suspended || w.activity == retiring || w.activity == vacating && may(p.Kill)
}

// spared reports whether the run is a workflow's own that does little but wait. A
// host without slots is there for those, and they outlive any limit that is meant
// for their nodes. One that computes is a job like any other, whatever it is called.
func (w *Watch) spared() bool {
	const freeCPU, lightLoad = 60, 0.1
	return len(w.slots.ads) == 0 && w.task.Spec.RunsWorkflow() && w.activity == busy &&
		float64(w.charged) <= freeCPU+lightLoad*w.now.Sub(w.started).Seconds()
}

// Step evaluates the policy.
func (w *Watch) Step(now time.Time) Action {
	if w.Charge(now); w.spared() {
		return Leave
	}
	p := w.policy()
	if w.activity == vacating {
		if w.holds(p.Kill) {
			return Kill
		}
		return Leave
	}
	wantsSuspend := w.holds(p.WantSuspend)
	if !w.preempted && (w.activity == suspended || !wantsSuspend) && w.holds(p.Preempt) {
		if w.preempted = true; w.activity == busy {
			w.enter(retiring)
		}
	}
	switch {
	case w.preempted && w.ran() >= w.duration(p.MaxJobRetirementTime):
		return Evict
	case w.activity != suspended && wantsSuspend && w.holds(p.Suspend):
		w.enter(suspended)
		return Suspend
	case w.activity == suspended && w.holds(p.Continue):
		if w.enter(busy); w.preempted {
			w.enter(retiring)
		}
		return Resume
	}
	return Leave
}

// Charge counts the job's CPU time so far towards CondorLoadAvg.
func (w *Watch) Charge(now time.Time) {
	usage := w.job.Usage()
	used := max(usage.UserCPU+usage.SystemCPU, w.charged)
	w.slots.gauges.Charge(now, used-w.charged)
	w.now, w.charged = now, used
}

// Hold returns the hold that goes with an eviction, or nil if the job is to run again.
func (w *Watch) Hold() *events.Hold {
	p := w.policy()
	if !w.holds(p.WantHold) {
		return nil
	}
	reason, ok := w.eval(p.WantHoldReason).Text()
	if !ok || reason == "" {
		reason = "the policy of " + string(w.task.SlotName) + " holds the job: WANT_HOLD is true"
	}
	subcode, _ := w.eval(p.WantHoldSubcode).Int()
	return &events.Hold{Code: events.HoldHostPolicy, Subcode: int(subcode), Reason: reason}
}

// Grace begins an eviction, and returns the time that the job has from its kill signal.
func (w *Watch) Grace(now time.Time) time.Duration {
	w.now = now
	p := w.policy()
	var grace time.Duration
	if w.holds(p.WantVacate) {
		grace = w.duration(p.MachineMaxVacateTime)
	}
	w.enter(vacating)
	w.vacated = now
	return grace
}

// VacateTime is the time that a job has when it is held, removed or handed back. The policy did not ask for that, so it does not cut it short.
func (w *Watch) VacateTime(now time.Time) time.Duration {
	w.now = now
	return w.duration(w.policy().MachineMaxVacateTime)
}

func (w *Watch) enter(next activity) {
	if w.activity == suspended {
		w.paused += w.now.Sub(w.entered)
	}
	w.activity, w.entered = next, w.now
}

// ran is the job's time on the slot, less its suspensions.
func (w *Watch) ran() time.Duration {
	if w.activity == suspended {
		return w.entered.Sub(w.started) - w.paused
	}
	return w.now.Sub(w.started) - w.paused
}

func (w *Watch) holds(e *classad.Expr) bool { return w.eval(e).IsTrue() }

func (w *Watch) duration(e *classad.Expr) time.Duration {
	n, _ := w.eval(e).Number()
	return events.Seconds(max(n, 0)).Duration()
}

func (w *Watch) eval(e *classad.Expr) classad.Value {
	if value, constant := e.Constant(); constant {
		return value
	}
	if w.slotAd == nil {
		w.slotAd, w.jobAd = new(classad.Ad), parseAd(w.task.Ad)
		setResources(w.slotAd, "", w.task.Resources)
		w.slotAd.SetValue("Name", classad.String(string(w.task.SlotName)))
		w.slotAd.SetValue("RemoteOwner", classad.String(string(w.task.Owner)))
		w.slotAd.SetValue("JobId", classad.String(w.task.Job.String()))
		w.slotAd.SetValue("JobStart", classad.Int(w.started.Unix()))
	}
	slot := layers{w.slotAd, (*slotFigures)(w), (*jobFigures)(w)}
	if n := w.task.Slot; n > 0 && n <= len(w.slots.ads) {
		slot = append(slot, w.slots.ads[n-1])
	} else {
		slot = append(slot, w.slots.own)
	}
	return e.Eval(&classad.Env{
		My: append(slot, reading{w.slots.gauges, w.now}), Target: layers{(*jobFigures)(w), w.jobAd},
		Now: w.now, Seed: uint64(w.now.UnixNano()),
	})
}

// slotFigures is the scope of a slot's state.
type slotFigures Watch

func (w *slotFigures) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	state, since := "Claimed", w.started
	if w.activity == vacating {
		state, since = "Preempting", w.vacated
	}
	switch name {
	case "state":
		return classad.String(state), nil, true
	case "activity":
		return classad.String(string(w.activity)), nil, true
	case "enteredcurrentstate":
		return classad.Int(since.Unix()), nil, true
	case "enteredcurrentactivity":
		return classad.Int(w.entered.Unix()), nil, true
	case "totaljobruntime", "totalclaimruntime":
		return seconds((*Watch)(w).ran()), nil, true
	case "totaljobsuspendtime", "totalclaimsuspendtime":
		return seconds(w.now.Sub(w.started) - (*Watch)(w).ran()), nil, true
	}
	return classad.Value{}, nil, false
}

// jobFigures is the scope of what a job consumes, which is in its ad and in the slot's.
type jobFigures Watch

func (w *jobFigures) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	switch name {
	case "memoryusage":
		return classad.Int(int64(w.job.Usage().PeakMemory)), nil, true
	case "residentsetsize", "imagesize":
		return classad.Int(int64(w.job.Usage().PeakMemory) << 10), nil, true
	case "diskusage":
		return classad.Int(int64(w.job.DiskUsage())), nil, true
	case "remoteusercpu":
		return classad.Real(float64(w.job.Usage().UserCPU)), nil, true
	case "remotesyscpu":
		return classad.Real(float64(w.job.Usage().SystemCPU)), nil, true
	case "cpususage":
		return classad.Real(float64(w.charged) / max(1, (*Watch)(w).ran().Seconds())), nil, true
	case "jobcurrentstartdate", "jobcurrentstartexecutingdate":
		return classad.Int(w.started.Unix()), nil, true
	}
	return classad.Value{}, nil, false
}
