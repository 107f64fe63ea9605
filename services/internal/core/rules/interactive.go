package rules

import (
	"cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Enter asks to get into a running job. The gateway calls the host only once the log has it.
type Enter struct {
	Job  events.JobID `json:"job"`
	Node int          `json:"node,omitempty"`
	// Run is the one that the gateway will call.
	Run   events.Seq   `json:"run"`
	Entry events.Entry `json:"entry"`
}

func (tx *Tx) enter(by Caller, e *Enter) error {
	if err := tx.authorize(by, e.Job.Target()); err != nil {
		return err
	}
	// A user who may not submit may not run a command this way either.
	if err := tx.mayWrite(by); err != nil && e.Entry == events.EntryShell {
		return err
	}
	if a := tx.State.Job(e.Job).Attempt; a != nil && e.Node < len(a.Nodes) {
		if c := a.Nodes[e.Node].Claim; c != nil && c.Run == e.Run && c.Phase == projection.Active {
			tx.emit(by.actor(), &events.JobEntered{ClaimRef: c.Ref(), Entry: e.Entry})
			return nil
		}
	}
	return refuse(Conflict, "job %s is no longer running", e.Job)
}

// checkInteractive refuses what a job that has a client cannot also have.
func checkInteractive(s *events.JobSpec) error {
	switch {
	case s.Interactive == "":
	case s.Input != "":
		return invalid("input", "cannot go with interactive, which takes the job's input from its client")
	case s.Interactive == events.InteractTTY && cmp.Or(s.Output, s.Error) != "":
		return invalid("interactive", "is tty, so the job prints to its terminal and cannot have an output or error file")
	case s.MaxRetries > 0 || s.OnExitRemove != "" || len(s.RetryRequestMemory) > 0 || s.CheckpointExitCode != 0:
		return invalid("interactive", "runs a job only once, so it cannot have max_retries, on_exit_remove, retry_request_memory or checkpoint_exit_code")
	}
	return nil
}

// endInteractive removes an interactive job in place of queueing it again, once
// it has started: what its client sent is used up. It reports whether it did.
func (tx *Tx) endInteractive(j *projection.Job, stop projection.Stop) bool {
	if j.Attempt.StartedAt.IsZero() || j.Attempt.Spec.Get().Interactive == "" {
		return false
	}
	reason := "an interactive job runs only once, and " + cmp.Or(stop.Reason, "it was stopped ("+string(stop.Cause)+")")
	tx.emit(events.ActorController, &events.JobRemoved{JobRange: j.Range(), Reason: clip(reason)})
	return true
}
