package agent

import (
	"bufio"
	"context"
	"net/http"
	"path/filepath"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/machine"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// openMover gives the cache what the config says, but never more than a quarter of the free disk.
func (a *agent) openMover(host *config.Host) (err error) {
	a.mover, err = transfer.Open(transfer.Options{
		Agent: a.id, Host: a.Name, Client: a.client, Logger: a.Logger, CacheDir: filepath.Join(a.DataDir, "cache"),
		CacheSize: min(host.FileCache, events.Megabytes(machine.FreeDisk(a.DataDir)>>10)/4),
	})
	return err
}

func (s *session) causeOf(r *run) events.Cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.cause
}

// mostFileCalls bounds an owner's calls that are under way. Each that a dead mount blocks takes a thread.
const mostFileCalls = 512

// serveFileCalls serves a call, and those that follow it in its tunnel.
func (s *session) serveFileCalls(ctx context.Context, call *hostapi.FilesCall, t *tunnel) error {
	from, more := bufio.NewReader(t), call.Read == nil
	accept := func() error { return t.reply(hostapi.Reply{Status: http.StatusOK, More: more}) }
	for {
		err := s.serveFiles(ctx, call.Owner, func(who *account.Account) error { return s.mover.Serve(ctx, who, call, from, t, accept) })
		if err != nil || !more {
			return err
		}
		next := new(hostapi.FilesCall)
		if err := transfer.ReadLine(from, next); err != nil {
			return err
		}
		call = next
	}
}

// serveFiles works on an owner's files for a call. It does not outwait the call for work that is blocked.
func (s *session) serveFiles(ctx context.Context, owner events.UserName, work func(*account.Account) error) error {
	who, err := s.processes.Account(ctx, owner)
	if err != nil {
		return err
	}
	if !s.fileCalls.enter(owner, mostFileCalls) {
		return refusal(http.StatusServiceUnavailable, "%d transfers of %s are under way on %s, or blocked", mostFileCalls, owner, s.Name)
	}
	done := make(chan error, 1)
	go func() {
		defer s.fileCalls.leave(owner)
		done <- work(who)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
