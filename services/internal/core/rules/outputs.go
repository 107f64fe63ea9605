package rules

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Outputs settles what jobs are owed. A user says so of outputs that they fetched or deleted.
type Outputs struct {
	Job events.JobID `json:"job"`
	// Debt, if set, is the event that made the debt. Any other is left alone.
	Debt events.Seq `json:"debt,omitempty"`
	// Failure is why some were not written, or nil.
	Failure *events.Hold `json:"failure,omitempty"`
}

func (tx *Tx) outputs(by Caller, settled []Outputs) (result Result, _ error) {
	for _, o := range settled {
		if debt := tx.State.OutputDebt(o.Job); debt != nil && by.Role != events.RoleAdmin && (by.Role != events.RoleUser || by.Name != debt.Owner) {
			return result, refuse(Forbidden, "job %s belongs to %s", o.Job, debt.Owner)
		}
	}
	for _, o := range settled {
		if debt := tx.State.OutputDebt(o.Job); debt != nil && (o.Debt == 0 || o.Debt == debt.Seq) {
			tx.settle(by.actor(), o.Job, o.Failure)
			result.Count++
		}
	}
	return result, nil
}

func (tx *Tx) settle(actor events.Actor, id events.JobID, failure *events.Hold) {
	if failure == nil {
		tx.emit(actor, &events.OutputsDelivered{Job: id})
	} else {
		tx.emit(actor, &events.OutputsFailed{Job: id, Reason: clip(failure.Reason)})
	}
	switch j := tx.State.Job(id); {
	case j == nil || !j.Returning():
	case failure != nil:
		tx.holdJob(j, exitFirst(*failure, j.Attempt.Exit()))
	default:
		tx.conclude(j, projection.Stop{})
	}
}

// owing decides whether a run's outputs are owed. An agent of the first release does not say.
func owing(a *projection.Attempt, node int, result *events.Result) events.Artifacts {
	left := result.Artifacts
	if left.Outputs == "" || left.Delivered {
		left.Owed = false
	} else if part, _ := a.Part(node); result.Hold == nil && !left.Unsent {
		left.Owed = left.Owed || manifest.HasDestination(part)
	}
	left.NoRoom = clip(left.NoRoom)
	return left
}

// sent takes in news of outputs that were unsent.
func (tx *Tx) sent(actor events.Actor, host events.HostName, run events.Seq, result *events.Result) {
	runs := tx.State.UnsentRuns(host)
	at := slices.IndexFunc(runs, func(u projection.UnsentRun) bool { return u.Run == run })
	if at < 0 {
		return
	}
	j, node := runs[at].Job, runs[at].Node
	left := owing(j.Attempt, node, result)
	if left == j.Attempt.Nodes[node].Artifacts {
		return
	}
	tx.emit(actor, &events.OutputsSent{Job: j.ID, Host: host, Node: node, Artifacts: left})
	switch {
	case left.Unsent || j.State == events.Held || j.State == events.Removed:
	case result.Outcome == events.OutcomeFailed:
		tx.holdJob(j, exitFirst(*result.Hold, j.Attempt.Exit()))
	case result.Outcome != events.OutcomeLost:
		tx.conclude(j, projection.Stop{})
	case j.Returning():
		tx.requeue(j, projection.Stop{Cause: events.CauseLost, Reason: result.Reason})
	default:
		tx.loseNode(events.ActorController, j, projection.Stop{Cause: events.CauseLost, Reason: result.Reason})
	}
}

// conclude decides the fate of a job, unless a node is left or its outputs are still on their way.
func (tx *Tx) conclude(j *projection.Job, stop projection.Stop) {
	a := j.Attempt
	if a.Stop != nil {
		stop = projection.Stop{Cause: a.Stop.Cause, Reason: a.Stop.Reason}
	}
	switch {
	case a.Live > 0:
	case a.Exit() == nil || stop.Cause == events.CauseMemory:
		tx.requeue(j, stop)
	case !tx.State.AwaitsOutputs(j):
		tx.exited(j, *a.Exit())
	}
}

// loseUnsent has the jobs run again whose outputs are on a host that is to be removed.
func (tx *Tx) loseUnsent(host events.HostName) {
	lost := &events.Result{Outcome: events.OutcomeLost, Reason: string(host) + " was removed before it had sent the job's outputs"}
	for _, u := range slices.Clone(tx.State.UnsentRuns(host)) {
		tx.sent(events.ActorController, host, u.Run, lost)
	}
}

// concludeStranded completes the jobs whose outputs no known agent could write any more.
func (tx *Tx) concludeStranded() {
	var stranded []*projection.Job
	for debt := range tx.State.OutputDebts(events.JobID{}) {
		if j := tx.State.Job(debt.Job); j != nil && j.Returning() {
			stranded = append(stranded, j)
		}
	}
	for _, j := range stranded {
		tx.conclude(j, projection.Stop{})
	}
}

// holdable reports whether a hold would stop anything. It must not make a job that
// has exited run again, unless its outputs are on a host that may never return.
func (tx *Tx) holdable(j *projection.Job) bool {
	if !j.Returning() {
		return true
	}
	node := j.Attempt.Unsent()
	return node != nil && tx.State.Host(node.Host).Absent
}

// exitFirst leads with the exit of a job that crashed, which is the likely cause of an output that is missing.
func exitFirst(hold events.Hold, exit *events.Exit) events.Hold {
	if hold.Code == events.HoldOutputTransfer && exit != nil && !exit.Succeeded() {
		hold.Reason = "it " + exit.Ending() + "; then: " + hold.Reason
	}
	return hold
}
