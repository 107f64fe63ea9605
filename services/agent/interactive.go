package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/shell"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/feature"
)

// clientPatience is how long an interactive job holds its slot before a client attaches.
const clientPatience = 30 * time.Second

// causeNoClient stops an interactive run whose client is gone. The pool then removes the job.
const causeNoClient events.Cause = "no_client"

// withShells takes interactive jobs out of what a host offers, if it allows no shells.
func withShells(host *config.Host, attributes map[string]events.Expression) map[string]events.Expression {
	if !host.NoShells {
		return attributes
	}
	attributes = maps.Clone(attributes)
	for _, needed := range feature.Needed(&events.JobSpec{Interactive: events.InteractTTY}).All() {
		attributes[needed.Attribute] = "false"
	}
	return attributes
}

// start starts a run. An interactive one first waits for its client, so that it has the right terminal from its first line.
func (s *session) start(ctx context.Context, r *run, run execute.Run) (job, error) {
	if !execute.HasClient(r.task) || r.past != nil || s.processes == nil {
		return s.runner.Start(ctx, run)
	}
	client := s.awaitClient(ctx, r)
	if client == nil {
		return nil, s.loseClient(r, fmt.Sprintf("no client attached within %v", clientPatience))
	}
	// While inputs arrive, nothing else would notice that the client or the run is gone.
	starting, started := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case <-client.Done():
			_ = s.loseClient(r, goneReason(client))
		case <-starting.Done():
		}
	}()
	j, err := s.startFor(ctx, client, &run)
	started()
	<-watched
	if err != nil {
		s.shells.serve(func() { shell.Finish(client, events.Exit{}, fmt.Errorf("job %s did not start: %w", r.task.Job, err)) })
		return nil, err
	}
	s.shells.serve(func() { shell.Serve(client, run.Client.Ends, ownProcess{s, r, j, client}) })
	return j, nil
}

func (s *session) startFor(ctx context.Context, client *shellstream.Stream, run *execute.Run) (*execute.Job, error) {
	stop := context.AfterFunc(ctx, func() { client.End(ctx.Err()) })
	start, err := startOf(client)
	if stop(); err != nil {
		return nil, err
	}
	run.Client = &execute.Client{ShellStart: *start}
	return s.processes.Start(ctx, *run)
}

// awaitClient returns nil if none comes.
func (s *session) awaitClient(ctx context.Context, r *run) (client *shellstream.Stream) {
	arrival := make(chan *shellstream.Stream, 1)
	s.shells.mu.Lock()
	s.shells.awaited[r.id] = arrival
	s.shells.mu.Unlock()
	select {
	case client = <-arrival:
		return client
	case <-time.After(clientPatience):
	case <-ctx.Done():
	}
	s.shells.mu.Lock()
	defer s.shells.mu.Unlock()
	delete(s.shells.awaited, r.id)
	close(arrival)
	return <-arrival
}

// loseClient stops a run, unless something else has. It returns the reason as an error.
func (s *session) loseClient(r *run, reason string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.cause == "" {
		r.clientFate = reason
		s.stop(r, causeNoClient, syscall.SIGHUP)
	}
	return errors.New(reason)
}

func goneReason(client *shellstream.Stream) string {
	switch err := client.Err(); {
	case errors.Is(err, shellstream.ErrLeft):
		return "its client left"
	case errors.Is(err, shellstream.ErrLost):
		return "its client was lost"
	default:
		return "its client was cut off: " + err.Error()
	}
}

// blameClient gives the reason for a run that was stopped for want of one.
func (s *session) blameClient(r *run, result *events.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result.Outcome == events.OutcomeStopped {
		result.Reason = cmp.Or(r.clientFate, result.Reason)
	}
}

// killSignal is the one that asks a job to stop. A shell on a terminal takes no notice of SIGTERM.
func killSignal(spec *events.JobSpec) syscall.Signal {
	if spec.KillSignal == 0 && spec.Interactive == events.InteractTTY {
		return syscall.SIGHUP
	}
	return syscall.Signal(spec.KillSignal)
}

// ownProcess is an interactive job's, as a [shell.Process].
type ownProcess struct {
	session *session
	run     *run
	job     *execute.Job
	client  *shellstream.Stream
}

func (p ownProcess) Wait() (events.Exit, error) {
	exit, err := p.job.First().Wait()
	if err != nil {
		err = fmt.Errorf("job %s did not run to its end: %w", p.run.task.Job, err)
	}
	return exit, err
}

func (p ownProcess) HangUp() {
	_ = p.session.loseClient(p.run, goneReason(p.client))
	<-p.job.Gone()
}
