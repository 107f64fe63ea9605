// Package tunnel carries byte streams between two gateways over core NATS: the
// one that wants something of a host, and the one that its agent is connected to.
//
// A stream delivers its bytes in order or fails. It holds a bounded amount in
// memory, so a slow reader slows the writer. Nothing is stored.
package tunnel

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// ErrNoCall says that a call is already answered, or that nobody waits for it.
var ErrNoCall = errors.New("nobody waits for this tunnel")

// hostSubject spells the name in hex, since it may have dots and wildcards.
func hostSubject(host events.HostName) string {
	return "roost.tunnel." + hex.EncodeToString([]byte(host))
}

func tunnelSubject(host events.HostName, id hostapi.TunnelID) string {
	return hostSubject(host) + "." + hex.EncodeToString([]byte(id))
}

// Listen sends each call for a host to the channel, as JSON. Where the channel
// is full the call is dropped, and comes again.
func Listen(nc *nats.Conn, host events.HostName, calls chan *nats.Msg) (*nats.Subscription, error) {
	return nc.ChanSubscribe(hostSubject(host), calls)
}

// Dial calls a host until its agent answers or ctx ends. It gives the call its ID.
func Dial(ctx context.Context, nc *nats.Conn, host events.HostName, call hostapi.Call) (*Conn, error) {
	call.ID = hostapi.TunnelID(rand.Text())
	subject := tunnelSubject(host, call.ID)
	text, err := json.Marshal(call)
	if err != nil {
		return nil, err
	}
	conn, err := newConn(nc, subject+".caller", subject+".host")
	if err != nil {
		return nil, err
	}
	if err := ring(ctx, nc, hostSubject(host), text, subject); err != nil {
		conn.Abort()
		return nil, err
	}
	conn.begin()
	return conn, nil
}

// ring repeats a call, since the agent may be between two connections, and grants the first answer.
func ring(ctx context.Context, nc *nats.Conn, hostSubject string, call []byte, subject string) error {
	answers, err := nc.SubscribeSync(subject)
	if err != nil {
		return err
	}
	defer answers.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	for pause := 100 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, time.Second) {
		if err := nc.Publish(hostSubject, call); err != nil {
			return err
		}
		wait, cancel := context.WithTimeout(ctx, pause)
		answer, err := answers.NextMsgWithContext(wait)
		cancel()
		if err == nil {
			return answer.Respond(nil)
		}
	}
	return ctx.Err()
}

// Answer opens the host's end of a tunnel.
func Answer(ctx context.Context, nc *nats.Conn, host events.HostName, id hostapi.TunnelID) (*Conn, error) {
	subject := tunnelSubject(host, id)
	conn, err := newConn(nc, subject+".host", subject+".caller")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	if _, err := nc.RequestWithContext(ctx, subject, nil); err != nil {
		// Silently: the tunnel may belong to an earlier answer.
		conn.release()
		return nil, errors.Join(ErrNoCall, err)
	}
	conn.begin()
	return conn, nil
}
