package submitfile

import (
	"cmp"

	"github.com/roost-sched/roost/events"
)

// noVacateTime stands for a vacate time of 0, which in a spec would mean the host's.
const noVacateTime events.Seconds = 0.001

func (j *job) applyStopping() error {
	const sigkill = 9
	signal, badSignal := optional(j, "remove_kill_sig", parseSignal)
	graceful, badGrace := optional(j, "want_graceful_removal", parseBool)
	vacate, badTime := optional(j, "job_max_vacate_time", parseSeconds)
	if !graceful && j.value("want_graceful_removal") != "" {
		signal = sigkill
	}
	if vacate == 0 && j.value("job_max_vacate_time") != "" {
		vacate = noVacateTime
	}
	j.spec.RemoveKillSignal, j.spec.MaxVacateTime = signal, vacate
	return cmp.Or(badSignal, badGrace, badTime)
}
