package agent

import (
	"context"
	"path/filepath"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/machine"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// openMover gives the cache what the config says, but never more than a quarter of the free disk.
func (a *agent) openMover(host *config.Host) (err error) {
	a.mover, err = transfer.Open(transfer.Options{
		Host: a.Name, Client: a.client, Logger: a.Logger, CacheDir: filepath.Join(a.DataDir, "cache"),
		CacheSize: min(host.FileCache, events.Megabytes(machine.FreeDisk(a.DataDir)>>10)/4),
	})
	return err
}

// sandbox returns nil for a run that uses its files in place.
func (s *session) sandbox(r *run) *transfer.Sandbox {
	if !r.task.Travels || s.mover == nil {
		return nil
	}
	return s.mover.Sandbox(r.id, r.task)
}

func (s *session) causeOf(r *run) events.Cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.cause
}

// returnOutputs sends back the files of a job that has run its course, and what
// one printed that a limit or a policy has ended. A failure holds the job.
func (s *session) returnOutputs(ctx context.Context, r *run, box *transfer.Sandbox, outcome *events.Result) {
	if box == nil {
		return
	}
	done, failed := outcome.Outcome == events.OutcomeExited, outcome.Outcome == events.OutcomeFailed
	if len(r.task.Gang) > 0 {
		// A node's turn comes once those before it have ended, which only the gang's own end ensures.
		done, failed = !failed && s.causeOf(r) == events.CauseDone, failed && r.task.Node == 0
	}
	if !done && !failed {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		s.cancelIfUnwanted(ctx, cancel, r)
	}()
	printed := map[hostapi.Stream]string{}
	for _, stream := range hostapi.Streams() {
		printed[stream] = s.results.outputPath(r.id, stream)
	}
	err := box.Return(ctx, &outcome.Artifacts, printed, done)
	switch {
	case err == nil || failed:
	case ctx.Err() != nil:
		outcome.Outcome, outcome.Exit, outcome.Reason = events.OutcomeStopped, nil, "it was stopped while its outputs were on their way"
	default:
		hold := transfer.Hold(events.HoldOutputTransfer, "cannot bring back the outputs from "+string(s.Name), err)
		if outcome.Artifacts.Outputs != "" {
			hold.Reason += "; roost fetch " + r.task.Job.String() + " --to DIR gets what the job left"
		}
		outcome.Outcome, outcome.Hold = events.OutcomeFailed, &hold
	}
	cancel()
	<-watched
}

// cancelIfUnwanted ends a transfer when a user holds or removes the job, or the agent can wait no longer to stop.
func (s *session) cancelIfUnwanted(ctx context.Context, cancel context.CancelFunc, r *run) {
	defer cancel()
	var tooLate <-chan time.Time
	for {
		if cause := s.causeOf(r); cause == causeShutdown && tooLate == nil {
			tooLate = time.After(shutdownGrace)
		} else if cause == events.CauseUser {
			tooLate = time.After(stopGrace)
		}
		select {
		case <-r.stopping:
		case <-tooLate:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) serveFiles(ctx context.Context, call *hostapi.FilesCall, t *tunnel) error {
	who, err := s.processes.Account(ctx, call.Owner)
	if err != nil {
		return err
	}
	return s.mover.Serve(ctx, who, call, t, t.accept)
}
