package agent

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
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

func (s *session) causeOf(r *run) events.Cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.cause
}

// finish takes the steps that follow a job, for as long as its outputs are wanted.
func (s *session) finish(ctx context.Context, r *run, j job, outcome events.Result) events.Result {
	ending := execute.Ending{Result: outcome, Cause: s.causeOf(r)}
	if r.task.Travels {
		var watching sync.WaitGroup
		defer watching.Wait()
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		watching.Go(func() { s.cancelIfUnwanted(ctx, cancel, r) })
	}
	j.Finish(ctx, &ending)
	return ending.Result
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
