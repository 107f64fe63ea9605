package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// The time from the kill signal to SIGKILL, where it is not the slot policy's to say.
const (
	stopGrace     = 3 * time.Second
	shutdownGrace = 5 * time.Second
)

// execute takes a run from its start to the report of its end. The run is
// killed when ctx ends, and does not start after starting does.
func (s *session) execute(ctx, starting context.Context, r *run) {
	var outcome events.Result
	j, err := s.runner.Start(starting, execute.Run{ID: r.id, Task: r.task, Variables: s.addLauncher(s.variables(r), r), Prepared: r.prepared})
	fault, held := errors.AsType[*execute.HoldError](err)
	switch {
	case err == nil:
		s.setJob(r, j)
		outcome = s.finish(ctx, r, j, (&attendant{session: s, run: r, job: j}).attend(ctx))
		j.Close()
	case starting.Err() != nil:
		outcome.Outcome = events.OutcomeStopped
	case held:
		outcome.Outcome, outcome.Hold = events.OutcomeFailed, &fault.Hold
	default:
		outcome.Outcome, outcome.Hold = events.OutcomeFailed, &events.Hold{Code: events.HoldCannotStart, Reason: err.Error()}
	}
	s.setJob(r, nil)
	s.conclude(ctx, r, outcome)
}

func (s *session) setJob(r *run, j job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.job, r.over = j, j == nil
}

func (s *session) variables(r *run) map[string]string {
	if r.token == "" {
		return nil
	}
	variables := map[string]string{"ROOST_URL": strings.Join(s.client.URLs(), ","), "ROOST_TOKEN": r.token}
	if s.CAFile != "" {
		variables[execute.CAVariable] = s.CAFile
	}
	return variables
}

// conclude keeps a result, uploads its output, and then reports it.
func (s *session) conclude(ctx context.Context, r *run, outcome events.Result) {
	kept := result{hostapi.Report{Run: r.id, Claim: r.claim, Kind: hostapi.Ended, Result: &outcome}, r.task.Owner}
	if err := s.results.keep(kept); err != nil {
		s.Logger.Warn("a result would not survive a restart", "job", r.task.Job, "error", err)
	}
	retry := retrier{log: s.Logger, what: "upload a job's output"}
	uploaded, err := s.upload(ctx, kept)
	for err != nil && retry.pause(ctx, err) {
		uploaded, err = s.upload(ctx, kept)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs[r.id] == nil {
		s.results.forget(kept.Report)
	} else if err == nil {
		s.report(r, uploaded.Report)
	}
}
