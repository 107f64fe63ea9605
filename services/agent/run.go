package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// stopGrace is the time from the kill signal to SIGKILL for a run that has no work to save,
// such as the rest of a gang that has its result.
const stopGrace = 3 * time.Second

// execute takes a run from its start to the report of its end. The run is
// killed when ctx ends, and does not start after starting does.
func (s *session) execute(ctx, starting context.Context, r *run) {
	var outcome execute.Ending
	began := outset{time.Now(), s.health.last()}
	j, err := s.start(starting, r, execute.Run{
		ID: r.id, Task: r.task, Variables: s.addChirp(s.addLauncher(s.variables(r), r), r), MachineAd: s.setup.Load().MachineAd(r.task),
		Prepared: r.prepared, Wait: &r.wait, Past: r.past,
	})
	fault, held := errors.AsType[*execute.HoldError](err)
	switch {
	case err == nil:
		s.setJob(r, j, nil)
		a := &attendant{session: s, run: r, job: j}
		outcome.Result = a.attend(ctx)
		outcome.Cause, outcome.Resumable = s.causeOf(r), a.resumable()
		j.Finish(ctx, &outcome)
		outcome.Usage.PeakDisk = max(outcome.Usage.PeakDisk, events.Kilobytes(r.reading.disk.Load()))
		if outcome.Outputs == nil {
			// With the scratch directory gone and no result, the next agent would take the job for lost.
			s.keep(resultOf(r, &outcome))
		}
		j.Close()
	case errors.Is(err, execute.ErrLost):
		outcome.Outcome, outcome.Reason = events.OutcomeLost, err.Error()
	case starting.Err() != nil:
		outcome.Outcome = events.OutcomeStopped
	case errors.Is(err, execute.ErrScratchHangs):
		outcome.Outcome, outcome.HostFault, outcome.Reason = events.OutcomeLost, true, err.Error()
	case held:
		outcome.Outcome, outcome.Hold = events.OutcomeFailed, &fault.Hold
	default:
		outcome.Outcome, outcome.Hold = events.OutcomeFailed, &events.Hold{Code: events.HoldCannotStart, Reason: err.Error()}
	}
	s.blameClient(r, &outcome.Result)
	if outcome.Outcome == events.OutcomeLost {
		s.Logger.Warn("lost a job", "job", r.task.Job, "reason", outcome.Reason)
	}
	s.excuse(ctx, r, began, &outcome)
	s.setJob(r, nil, outcome.Outputs)
	kept, onDisk := resultOf(r, &outcome), true
	if err != nil || outcome.Outputs != nil || outcome.HostFault {
		onDisk = s.keep(kept)
	}
	if err == nil {
		j.Dismiss(onDisk)
	}
	s.conclude(ctx, r, kept)
}

func resultOf(r *run, ending *execute.Ending) result {
	return result{hostapi.Report{Run: r.id, Claim: r.claim, Kind: hostapi.Ended, Result: &ending.Result}, ending.Outputs}
}

func (s *session) setJob(r *run, j job, left *transfer.Outputs) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.job, r.over, r.outputs = j, j == nil, left
}

func (s *session) variables(r *run) map[string]string {
	if r.token == "" {
		return nil
	}
	variables := map[string]string{"ROOST_URL": strings.Join(s.client.URLs(), ","), "ROOST_TOKEN": r.token}
	if s.AllowCleartext {
		variables[transport.CleartextVariable] = "1"
	}
	if s.CAFile != "" {
		variables[execute.CAVariable] = s.CAFile
	}
	return variables
}
