package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/chirp"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// greetingTime and greetingSize bound what a stranger on the socket can cost.
	greetingTime = 30 * time.Second
	greetingSize = chirp.MaxMessage
	// hangUpTime is how long the agent tries to close the command of a launcher that is gone.
	hangUpTime = time.Minute
)

var errStranger = errors.New("only the gang's own job may use its launcher")

// listenForLaunchers takes over an earlier agent's socket, or opens one in the abstract namespace, which every
// account can reach and nobody need remove. It also returns a file for the supervisor, which keeps it open between agents.
func listenForLaunchers(kept *os.File) (*net.UnixListener, *os.File, error) {
	if kept == nil {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			return nil, nil, err
		}
		kept = os.NewFile(uintptr(fd), "launchers")
		if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: "@roost-launcher-" + rand.Text()}), unix.Listen(fd, math.MaxInt16)); err != nil {
			return nil, nil, errors.Join(err, kept.Close())
		}
	}
	listener, err := net.FileListener(kept)
	socket, ok := listener.(*net.UnixListener)
	if !ok {
		return nil, nil, fmt.Errorf("cannot listen for launchers: %w", err)
	}
	return socket, kept, nil
}

// addLauncher tells a gang's node how its launcher reaches the agent.
func (s *session) addLauncher(variables map[string]string, r *run) map[string]string {
	if len(r.task.Gang) == 0 || s.launchers == nil {
		return variables
	}
	if variables == nil {
		variables = map[string]string{}
	}
	variables[launcher.SocketVariable] = s.launchers.Addr().String()
	variables[launcher.RunVariable] = strconv.FormatUint(uint64(r.id), 10)
	return variables
}

// serveLaunchers answers the launchers of the host's jobs until ctx ends.
func (s *session) serveLaunchers(ctx context.Context) {
	var connections sync.WaitGroup
	defer connections.Wait()
	_ = s.launchers.SetDeadline(time.Time{})
	interrupted := make(chan struct{})
	defer func() { <-interrupted }()
	context.AfterFunc(ctx, func() {
		_ = s.launchers.SetDeadline(time.Now())
		close(interrupted)
	})
	retry := retrier{log: s.Logger, what: "accept a launcher's connection"}
	for {
		conn, err := s.launchers.AcceptUnix()
		if err != nil {
			if !retry.pause(ctx, err) {
				return
			}
			continue
		}
		retry.succeeded()
		if peer, err := supervisor.PeerOf(conn); err == nil && s.peers.enter(peer.Uid, mostConnections()) {
			connections.Go(func() {
				defer s.peers.leave(peer.Uid)
				s.serveLauncher(ctx, conn)
			})
		} else {
			_ = conn.Close()
		}
	}
}

// mostConnections is what one account may have open: half of the agent's descriptors, up to what the widest gang needs.
func mostConnections() int {
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // It fails only for a resource that does not exist.
	return int(min(files.Cur/2, 2*events.MaxNodes))
}

func (s *session) serveLauncher(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	in := &io.LimitedReader{R: conn, N: greetingSize}
	decoder, encoder := json.NewDecoder(in), json.NewEncoder(conn)
	var greeting struct {
		launcher.Greeting
		Chirp *chirp.Request `json:"chirp"`
	}
	_ = conn.SetReadDeadline(time.Now().Add(greetingTime))
	if decoder.Decode(&greeting) != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	if greeting.Chirp != nil {
		_ = encoder.Encode(s.answerChirp(ctx, conn, greeting.Run, greeting.Chirp)) // the program may be gone
		return
	}
	j, err := s.admit(ctx, conn, greeting.Run)
	if err == nil && j.Node().StandBy(greeting.Target) {
		select {
		case <-j.First().Done():
			_ = encoder.Encode(launcher.Result{}) // the launcher may have died with it
		case <-ctx.Done():
		}
		return
	}
	r := relay{session: s, from: j, run: greeting.Run}
	if err == nil {
		r.to, err = launcher.Resolve(j.Node().Gang(), greeting.Target)
	}
	if encoder.Encode(launcher.Failure(err)) == nil && err == nil {
		r.serve(ctx, encoder, func(step *launcher.Step) error {
			in.N = launcher.MaxRequest
			return decoder.Decode(step)
		})
	}
}

// admit returns a gang's node if the peer is one of its processes.
func (s *session) admit(ctx context.Context, conn *net.UnixConn, run hostapi.RunID) (*execute.Job, error) {
	j, err := s.jobOfPeer(ctx, conn, run)
	if err == nil && j.Node() == nil {
		return nil, errStranger
	}
	return j, err
}

// jobOfPeer returns a run's job if the peer is one of its processes. No secret
// would do: jobs that share an account can read each other's environment.
func (s *session) jobOfPeer(ctx context.Context, conn *net.UnixConn, run hostapi.RunID) (*execute.Job, error) {
	peer, err := supervisor.PeerOf(conn)
	if err != nil {
		return nil, err
	}
	// A job's process can be a moment ahead of the agent's note of it.
	j, starting := s.jobOf(run)
	for backoff := (transport.Backoff{}); starting && transport.Sleep(ctx, backoff.Next()) == nil; {
		j, starting = s.jobOf(run)
	}
	if j == nil || !j.Holds(ctx, int(peer.Pid)) {
		return nil, errStranger
	}
	return j, nil
}

// relay carries the steps of one launcher's connection to a node of its gang.
type relay struct {
	session *session
	from    *execute.Job
	run     hostapi.RunID
	to      int
}

func (r *relay) serve(ctx context.Context, results *json.Encoder, next func(*launcher.Step) error) {
	// Reading on while a step waits shows when the launcher is gone.
	connected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	var started string
	for working := new(sync.WaitGroup); ; {
		step := new(launcher.Step)
		err := next(step)
		if err != nil {
			disconnect()
		}
		if working.Wait(); err != nil {
			break
		}
		// A launcher that an earlier agent served goes on with the output.
		if step.Input == nil {
			started = step.ID
		}
		if step.Start != nil {
			r.from.Node().Dispatch(step.Start)
		}
		working.Go(func() { _ = results.Encode(r.carry(connected, step)) }) // next sees a broken connection
	}
	if started != "" {
		patience, cancel := context.WithTimeout(ctx, hangUpTime)
		defer cancel()
		r.carry(patience, &launcher.Step{ID: started, Close: true})
	}
}

// carry repeats a step while the other node is yet to start or out of reach.
// Whether that node is lost is for the pool to say, by stopping the gang.
func (r *relay) carry(ctx context.Context, step *launcher.Step) launcher.Result {
	for backoff := (transport.Backoff{}); ; {
		result, err := r.attempt(ctx, step)
		if err == nil {
			return result
		}
		if status := transport.Status(err); status != 0 && status != http.StatusTooEarly && !transport.Temporary(err) {
			return launcher.Failure(err)
		}
		select {
		case <-time.After(backoff.Next()):
		case <-r.from.Gone():
			return launcher.Failure(err)
		case <-ctx.Done():
			return launcher.Failure(err)
		}
	}
}

func (r *relay) attempt(ctx context.Context, step *launcher.Step) (result launcher.Result, err error) {
	s := r.session
	if target := r.from.Node().Gang()[r.to]; target.Host == s.Name {
		node, err := s.nodeOf(target.Run)
		if err != nil {
			return result, err
		}
		return node.Do(ctx, step), nil
	}
	request := hostapi.Launch{Run: r.run, Node: r.to}
	if request.Step, err = json.Marshal(step); err != nil {
		return launcher.Failure(err), nil
	}
	err = s.client.JSON(ctx, transport.Request{
		Method: http.MethodPost, Path: s.path("launch"), JSON: request, Repeatable: true, Wait: supervisor.LongestWait, Patience: oneRound,
	}, &result)
	return result, err
}

// nodeOf returns a gang's node that runs on this host.
func (s *session) nodeOf(run hostapi.RunID) (*launcher.Node, error) {
	j, _ := s.jobOf(run)
	if j == nil || j.Node() == nil {
		return nil, refusal(http.StatusTooEarly, "the gang's node on %s is not running", s.Name)
	}
	return j.Node(), nil
}

// takeStep serves a step from another host.
func (s *session) takeStep(ctx context.Context, call *hostapi.LaunchCall, t *tunnel) error {
	node, err := s.nodeOf(call.Run)
	if err != nil {
		return err
	}
	if err := t.accept(); err != nil {
		return err
	}
	step := new(launcher.Step)
	decoder := json.NewDecoder(io.LimitReader(t, launcher.MaxRequest))
	if err := decoder.Decode(step); err != nil {
		return fmt.Errorf("reading a launcher's step: %w", err)
	}
	result := node.Do(ctx, step)
	if err := ctx.Err(); err != nil {
		return err
	}
	return json.NewEncoder(t).Encode(result)
}
