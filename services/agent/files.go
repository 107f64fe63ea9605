package agent

import (
	"context"
	"path/filepath"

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

func (s *session) causeOf(r *run) events.Cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.cause
}

func (s *session) serveFiles(ctx context.Context, call *hostapi.FilesCall, t *tunnel) error {
	who, err := s.processes.Account(ctx, call.Owner)
	if err != nil {
		return err
	}
	return s.mover.Serve(ctx, who, call, t, t.accept)
}
