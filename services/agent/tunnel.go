package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// answerCalls opens a tunnel for each call from a gateway, until ctx ends.
func (s *session) answerCalls(ctx context.Context) {
	var tunnels sync.WaitGroup
	defer func() {
		// A call that reads a dead filesystem must not keep the session from ending.
		ended := make(chan struct{})
		go func() {
			tunnels.Wait()
			close(ended)
		}()
		select {
		case <-ended:
		case <-time.After(farewell):
		}
	}()
	retry := retrier{log: s.Logger, what: "listen for the gateways' calls", quiet: true}
	for {
		response, err := s.client.Stream(ctx, transport.Request{Path: s.path("calls"), Wait: hostapi.CallHeartbeat, Patience: oneRound})
		if err == nil {
			retry.succeeded()
			for decoder := json.NewDecoder(response.Body); err == nil; {
				var call hostapi.Call
				if err = decoder.Decode(&call); err == nil {
					tunnels.Go(func() { s.answerCall(ctx, &call) })
				}
			}
			_ = response.Body.Close()
		}
		if !retry.pause(ctx, err) {
			return
		}
	}
}

// serveCall does what one kind of call asks. An error before [tunnel.accept]
// refuses the call, with the status of an [*api.Problem]. One after it breaks the tunnel.
func (s *session) serveCall(ctx context.Context, call *hostapi.Call, t *tunnel) error {
	if call.Files != nil {
		return s.serveFileCalls(ctx, call.Files, t)
	}
	if call.Append != nil {
		return s.serveFiles(ctx, call.Append.Owner, func(who *account.Account) error { return s.mover.Append(ctx, who, call.Append, t, t.accept) })
	}
	if call.Reload {
		return s.reloadFor(ctx, t)
	}
	if call.Output != nil {
		return s.serveReader(call.Output.Run, call.Output.Owner, func() error { return s.sendOutput(ctx, call.Output, t) })
	}
	if call.Shell != nil {
		return s.carryShell(call.Shell, t)
	}
	if call.Scratch != nil {
		return s.serveReader(call.Scratch.Run, "", func() error { return s.sendScratch(ctx, call.Scratch, t) })
	}
	if call.Launch != nil {
		return s.takeStep(ctx, call.Launch, t)
	}
	return refusal(http.StatusNotImplemented, "the agent on %s is too old for this; upgrade it", s.Name)
}

func refusal(status int, format string, args ...any) error {
	return &api.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// tunnel is the agent's end of one. The call's context ends once the caller is gone and all that it sent is read.
type tunnel struct {
	io.Reader
	io.Writer
	accepted atomic.Bool
	// hangUp breaks it, which ends its reads and writes.
	hangUp func()
}

func (t *tunnel) accept() error { return t.reply(hostapi.Reply{Status: http.StatusOK}) }

// reply does nothing once the call is accepted.
func (t *tunnel) reply(accepting hostapi.Reply) error {
	if t.accepted.Swap(true) {
		return nil
	}
	return json.NewEncoder(t).Encode(accepting)
}

func (s *session) answerCall(ctx context.Context, call *hostapi.Call) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := s.client.Upgrade(ctx, transport.Request{
		Method: http.MethodPost, Path: s.path("tunnels/" + string(call.ID)), Repeatable: true, Patience: oneRound, Wait: hostapi.CallHeartbeat,
	}, hostapi.TunnelProtocol)
	if transport.Status(err) == http.StatusNotImplemented {
		s.Logger.Warn("cannot answer a call", "error", err)
		return
	} else if err != nil {
		s.Logger.Debug("cannot answer a call", "error", err)
		return
	}
	defer conn.Close()
	// The gateway ends its direction when the caller is gone, or has all that was sent.
	stream := hostapi.NewDuplex(conn, conn)
	incoming, feed := io.Pipe()
	t := &tunnel{Reader: incoming, Writer: stream, hangUp: cancel}
	var pump sync.WaitGroup
	defer pump.Wait()
	pump.Go(func() {
		_, err := io.Copy(feed, stream)
		feed.CloseWithError(err)
		cancel()
	})
	if err = s.serveCall(ctx, call, t); err != nil && !t.accepted.Load() {
		reply := hostapi.Reply{Status: http.StatusConflict, Detail: err.Error()}
		if problem, ok := errors.AsType[*api.Problem](err); ok {
			reply.Status = problem.Status
		}
		err = json.NewEncoder(t).Encode(reply)
	}
	if err != nil || stream.End() != nil {
		cancel()
	}
	_, _ = io.Copy(io.Discard, incoming)
}
