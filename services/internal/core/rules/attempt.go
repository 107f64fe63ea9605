package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// activate starts a job once every node's host has accepted.
func (tx *Tx) activate(j *projection.Job) {
	nodes := j.Attempt.Nodes
	if !j.Attempt.Accepted() {
		return
	}
	if tx.lostAccess(j) {
		tx.holdJob(j, noAccess(j))
		return
	}
	if hold := missedWindow(j, tx.now); hold != nil {
		tx.holdJob(j, *hold)
		return
	}
	for i := range nodes {
		if part, _ := j.Attempt.Part(i); !part.SubmitMacros {
			continue
		}
		if _, err := tx.State.SpecToRun(nodes[i].Claim); err != nil {
			tx.holdJob(j, events.Hold{Code: events.HoldBadExpression, Reason: err.Error()})
			return
		}
	}
	for i := range nodes {
		tx.emit(events.ActorController, &events.ClaimActivated{ClaimRef: nodes[i].Claim.Ref()})
	}
}

// stop asks for the end of a job's attempt, unless something already has.
func (tx *Tx) stop(actor events.Actor, j *projection.Job, stop projection.Stop) {
	if j.Attempt.Stop == nil {
		tx.emit(actor, &events.JobVacating{Job: j.ID, Cause: stop.Cause, Reason: stop.Reason, For: stop.For})
		tx.follow(j)
	}
}

// loseNode stops a job that a host could not keep running. That overrules a gang's
// own end: mpirun exits over a lost rank before the pool hears of the loss.
func (tx *Tx) loseNode(actor events.Actor, j *projection.Job, stop projection.Stop) {
	if earlier := j.Attempt.Stop; earlier != nil && earlier.Cause == events.CauseDone && j.State != events.Held && j.State != events.Removed {
		tx.emit(actor, &events.JobVacating{Job: j.ID, Cause: stop.Cause, Reason: stop.Reason})
	}
	tx.stop(actor, j, stop)
}

func (tx *Tx) holdJob(j *projection.Job, hold events.Hold) {
	hold.Reason = clip(hold.Reason)
	tx.emit(events.ActorController, &events.JobHeld{JobRange: j.Range(), Hold: hold})
	tx.follow(j)
}

// follow ends at once a stopped attempt that has started no process.
func (tx *Tx) follow(j *projection.Job) {
	a := j.Attempt
	if a == nil || a.Stop == nil || !a.StartedAt.IsZero() {
		return
	}
	for i := range a.Nodes {
		tx.emit(events.ActorController, &events.ClaimReleased{ClaimRef: a.Nodes[i].Claim.Ref()})
	}
	if j.Attempt != nil {
		tx.requeue(j, *a.Stop)
	}
}

// nodeExited stops the rest of a gang once it has its result.
func (tx *Tx) nodeExited(actor events.Actor, c *projection.Claim, exit events.Exit) {
	j := c.Job
	nodes := j.Attempt.Nodes
	if nodes[c.Node].Exit != nil {
		return
	}
	tx.emit(actor, &events.NodeExited{ClaimRef: c.Ref(), Exit: exit})
	if nodes[0].Exit == nil || j.Attempt.Stop != nil {
		return
	}
	policy, _ := j.Ad(tx.now, tx.State.Expressions).Eval("ParallelShutdownPolicy").Text()
	if !strings.EqualFold(policy, "WAIT_FOR_ALL") || j.Attempt.Exited() {
		tx.stop(events.ActorController, j, projection.Stop{Cause: events.CauseDone})
	}
}

// ended takes in the end of one node's processes.
func (tx *Tx) ended(actor events.Actor, c *projection.Claim, result *events.Result) {
	j, a := c.Job, c.Job.Attempt
	stop := interruption(a, result)
	tx.tryHost(c, result)
	// A gang learns why it stops before it loses a node, since that decides
	// whether node 0's exit is its result.
	switch {
	case len(a.Nodes) == 1:
	case stop.Cause == "":
		tx.nodeExited(actor, c, *result.Exit)
	case stop.Cause == events.CauseLost || stop.Cause == events.CauseHostFault || stop.Cause == events.CauseMemory:
		tx.loseNode(events.ActorController, j, stop)
	default:
		tx.stop(events.ActorController, j, stop)
	}
	deactivated := &events.ClaimDeactivated{ClaimRef: c.Ref(), Result: *result}
	deactivated.Artifacts = owing(a, c.Node, result)
	tx.emit(actor, deactivated)
	if a.Stop != nil {
		stop = projection.Stop{Cause: a.Stop.Cause, Reason: a.Stop.Reason}
	}
	switch {
	case j.Attempt == nil || j.State == events.Held || j.State == events.Removed:
	case result.Outcome == events.OutcomeFailed && stop.Cause != events.CauseMemory:
		tx.holdJob(j, exitFirst(*result.Hold, a.Exit()))
	default:
		tx.conclude(j, stop)
	}
}

// interruption returns why a node's end stops its job, or nothing for an exit.
func interruption(a *projection.Attempt, result *events.Result) projection.Stop {
	switch result.Outcome {
	case events.OutcomeFailed:
		if result.Hold.Code == events.HoldOverMemory && moreMemory(a) > 0 {
			return projection.Stop{Cause: events.CauseMemory, Reason: result.Hold.Reason}
		}
		return projection.Stop{Cause: events.CauseFailed, Reason: result.Hold.Reason}
	case events.OutcomeLost:
		if result.HostFault {
			return projection.Stop{Cause: events.CauseHostFault, Reason: result.Reason}
		}
		return projection.Stop{Cause: events.CauseLost, Reason: result.Reason}
	case events.OutcomeStopped:
		return projection.Stop{Cause: events.CauseEvicted, Reason: result.Reason}
	case events.OutcomeExited:
	}
	return projection.Stop{}
}

// moreMemory returns the first step of retry_request_memory that is more than
// every node had, or 0.
func moreMemory(a *projection.Attempt) events.Megabytes {
	for _, memory := range a.Spec.Get().RetryRequestMemory {
		if !slices.ContainsFunc(a.Nodes, func(n projection.Node) bool { return n.Memory >= memory }) {
			return memory
		}
	}
	return 0
}

func (tx *Tx) requeue(j *projection.Job, stop projection.Stop) {
	if tx.endInteractive(j, stop) {
		return
	}
	requeued := &events.JobRequeued{Job: j.ID, Cause: stop.Cause, Reason: stop.Reason}
	if stop.Cause == events.CauseMemory {
		// Its owner may have asked for still more meanwhile.
		requeued.RequestMemory = max(moreMemory(j.Attempt), j.Spec.Get().RequestMemory)
	}
	tx.emit(events.ActorController, requeued)
	if stop.Cause == events.CauseRetry && j.Spec.Get().HasCron() {
		tx.schedule(j, j.Past.StartedAt)
	} else if stop.Cause == events.CauseRetry || stop.Cause == events.CauseHostFault {
		tx.backOff(j.Range())
	}
}

// exited decides the fate of a job whose attempt ended by itself.
func (tx *Tx) exited(j *projection.Job, exit events.Exit) {
	spec, ad := j.Spec.Get(), j.Ad(tx.now, tx.State.Expressions)
	if ad.Eval(spec.OnExitHold).IsTrue() {
		tx.holdJob(j, policyHold(ad, "on_exit_hold", spec.OnExitHold, "OnExitHold"))
		return
	}
	if reason := retryReason(j, ad, exit); reason != "" {
		tx.requeue(j, projection.Stop{Cause: events.CauseRetry, Reason: reason})
		return
	}
	tx.emit(events.ActorController, &events.JobCompleted{Job: j.ID, Exit: exit, Usage: j.Past.Usage, Owed: tx.State.OutputDebt(j.ID) != nil})
}

// retryReason returns why the job runs again, or "". As in HTCondor, a true
// on_exit_remove ends retries, and max_retries bounds a false one.
func retryReason(j *projection.Job, ad *projection.JobAd, exit events.Exit) string {
	spec := j.Spec.Get()
	remove := ad.Eval(spec.OnExitRemove)
	if spec.MaxRetries == 0 {
		if _, decided := remove.Number(); decided && !remove.IsTrue() {
			return clip("on_exit_remove is false: " + string(spec.OnExitRemove))
		}
		return ""
	}
	if j.Past.Exits > spec.MaxRetries || exit == (events.Exit{Code: spec.SuccessExitCode}) || remove.IsTrue() || ad.Eval(spec.RetryUntil).IsTrue() {
		return ""
	}
	return fmt.Sprintf("it %s: retry %d of %d", j.Outcome(), j.Past.Exits, spec.MaxRetries)
}

// policyHold is the hold that one of the job's own expressions causes.
func policyHold(ad *projection.JobAd, command string, text, attribute events.Expression) events.Hold {
	reason, _ := ad.Eval(attribute + "Reason").Text()
	subcode, _ := ad.Eval(attribute + "SubCode").Int()
	reason = cmp.Or(reason, command+" is true: "+string(text))
	return events.Hold{Code: events.HoldJobPolicy, Subcode: int(subcode), Reason: reason}
}

// clip shortens a reason that a user's expression or an agent made, and keeps it valid UTF-8.
func clip(reason string) string { return strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "") }
