package tunnel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
)

const host = "node*.example.org"

func connect(t *testing.T, nc *nats.Conn) (caller, callee *Conn, id hostapi.TunnelID) {
	t.Helper()
	dialed := make(chan *Conn)
	go func() {
		conn, _ := Dial(t.Context(), nc, host, hostapi.Call{})
		dialed <- conn
	}()
	calls := make(chan *nats.Msg, 16)
	listener, err := Listen(nc, host, calls)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Unsubscribe() //nolint:errcheck // The connection is open.
	var call hostapi.Call
	if err := json.Unmarshal((<-calls).Data, &call); err != nil {
		t.Fatal(err)
	}
	if _, err := Answer(t.Context(), nc, "another", call.ID); !errors.Is(err, ErrNoCall) {
		t.Errorf("another host answered: %v", err)
	}
	if callee, err = Answer(t.Context(), nc, host, call.ID); err != nil {
		t.Fatal(err)
	}
	caller = <-dialed
	t.Cleanup(caller.Abort)
	return caller, callee, call.ID
}

func TestTunnel(t *testing.T) {
	_, nc := brokertest.Journal(t)

	t.Run("carries many windows both ways, and survives a second answer", func(t *testing.T) {
		caller, callee, id := connect(t, nc)
		if _, err := Answer(t.Context(), nc, host, id); !errors.Is(err, ErrNoCall) {
			t.Errorf("a second answer: %v", err)
		}
		sent := make([]byte, 5*window+7)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		go func() { _, _ = caller.Write(sent) }()
		go func() {
			_, _ = io.CopyN(callee, callee, int64(len(sent)))
			_ = callee.Close()
		}()
		if got, err := io.ReadAll(caller); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("got %d of %d bytes, and %v", len(got), len(sent), err)
		}
	})

	t.Run("holds a writer to one window", func(t *testing.T) {
		caller, callee, _ := connect(t, nc)
		written := make(chan int)
		go func() {
			n, _ := callee.Write(make([]byte, 3*window))
			written <- n
		}()
		caller.mu.Lock()
		for caller.received < window {
			caller.changed.Wait()
		}
		caller.mu.Unlock()
		_ = caller.Close()
		if n := <-written; n != window {
			t.Errorf("wrote %d bytes to an end that read none", n)
		}
	})

	for name, fault := range map[string]func(caller, callee *Conn){
		"an abort": func(_, callee *Conn) { callee.Abort() },
		"a lost frame": func(_, callee *Conn) {
			callee.mu.Lock()
			callee.sent++
			callee.mu.Unlock()
			_ = callee.Close()
		},
		"a dead gateway": func(caller, callee *Conn) {
			callee.release()
			caller.mu.Lock()
			caller.heard = time.Now().Add(-silence)
			caller.mu.Unlock()
		},
	} {
		t.Run("never takes "+name+" for the end", func(t *testing.T) {
			caller, callee, _ := connect(t, nc)
			fault(caller, callee)
			if _, err := io.ReadAll(caller); !errors.Is(err, ErrBroken) {
				t.Errorf("got %v", err)
			}
		})
	}

	t.Run("gives up on a host that does not listen", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		if _, err := Dial(ctx, nc, host, hostapi.Call{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
