package rules

import "github.com/roost-sched/roost/events"

// completeNoops completes some of the no-op jobs that are due, so that a large cluster of them keeps no command waiting.
func (tx *Tx) completeNoops() {
	const atOnce = 1000
	for range atOnce {
		j := tx.State.NextNoop()
		if j == nil {
			return
		}
		tx.emit(events.ActorController, &events.JobCompleted{Job: j.ID, Exit: events.Exit{Code: j.Spec.Get().NoopExitCode}, Noop: true})
	}
}
