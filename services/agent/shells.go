package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/shell"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// afterClose is how long a client whose connection was closed has to come back, as it does after a proxy's restart.
	afterClose = 5 * time.Second
	// mostShells bounds those of one run.
	mostShells = 32
)

// shells are the clients that are connected to processes, or may connect again.
type shells struct {
	serving sync.WaitGroup

	mu   sync.Mutex
	open map[shellKey]openShell
	// awaited has the interactive runs that wait for their client.
	awaited map[hostapi.RunID]chan<- *shellstream.Stream
	closed  bool
}

type shellKey struct {
	id   hostapi.ShellID
	user events.UserName
}

type openShell struct {
	*shellstream.Stream
	run hostapi.RunID
}

func newShells() *shells {
	return &shells{open: map[shellKey]openShell{}, awaited: map[hostapi.RunID]chan<- *shellstream.Stream{}}
}

// endWith ends all shells when ctx does.
func (all *shells) endWith(ctx context.Context) {
	<-ctx.Done()
	all.mu.Lock()
	all.closed = true
	for _, client := range all.open {
		client.End(ctx.Err())
	}
	all.mu.Unlock()
	all.serving.Wait()
}

// serve runs what ends with its shell.
func (all *shells) serve(work func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		go work()
	} else {
		all.serving.Go(work)
	}
}

// carryShell serves one connection of a client.
func (s *session) carryShell(call *hostapi.ShellCall, t *tunnel) error {
	client, err := s.shellFor(call)
	if err != nil {
		return err
	}
	_ = t.accept() // Carry meets the same break, and starts the wait for another connection.
	client.Carry(t, t.hangUp)
	return shellstream.ErrLost
}

// shellFor finds the shell that a call names, or begins it.
func (s *session) shellFor(call *hostapi.ShellCall) (*shellstream.Stream, error) {
	j, _ := s.jobOf(call.Run)
	all, key := s.shells, shellKey{call.ID, call.User}
	all.mu.Lock()
	defer all.mu.Unlock()
	known, others := all.open[key], 0
	for _, other := range all.open {
		if other.run == call.Run {
			others++
		}
	}
	awaited := all.awaited[call.Run]
	switch {
	case known.Stream != nil:
		return known.Stream, nil
	case call.Resume || all.closed:
		return nil, refusal(http.StatusGone, "%s has given the connection up, or its agent has restarted", s.Name)
	case !call.Attach && s.setup.Load().host.NoShells:
		return nil, refusal(http.StatusForbidden, "ENABLE_SSH_TO_JOB is false on %s", s.Name)
	case call.Attach && awaited == nil && (j != nil || others > 0):
		return nil, refusal(http.StatusConflict, "the job has had its client; roost shell opens another process in it")
	case call.Attach && awaited == nil, !call.Attach && j == nil:
		return nil, refusal(http.StatusTooEarly, "the job has no process on %s yet, or none any more", s.Name)
	case others >= mostShells:
		return nil, refusal(http.StatusConflict, "the job has %d shells on %s, which is the limit", mostShells, s.Name)
	}
	client := shellstream.New(afterClose)
	all.open[key] = openShell{client, call.Run}
	all.serving.Go(func() {
		<-client.Done()
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.open, key)
	})
	if call.Attach {
		awaited <- client
		delete(all.awaited, call.Run)
		return client, nil
	}
	all.serving.Go(func() {
		start, err := startOf(client)
		if err == nil {
			err = serveGuest(client, j, start)
		}
		if err != nil {
			shell.Finish(client, events.Exit{}, err)
		}
	})
	return client, nil
}

func serveGuest(client *shellstream.Stream, j *execute.Job, start *api.ShellStart) error {
	guest, err := j.Enter(start)
	if err == nil {
		shell.Serve(client, guest.Ends, guest)
	}
	return err
}

// startOf reads a client's first frame.
func startOf(client *shellstream.Stream) (*api.ShellStart, error) {
	first, err := client.Receive()
	if err != nil {
		return nil, err
	} else if first.Start == nil {
		return nil, errors.New("the first frame must have a start")
	}
	for name := range first.Start.Environment {
		if name == "" || strings.Contains(name, "=") {
			return nil, fmt.Errorf("environment: %.100q is not a variable's name", name)
		}
	}
	return first.Start, nil
}
