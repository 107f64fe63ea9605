// Package hostcall lets a gateway call a host's agent, which opens no port.
package hostcall

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/tunnel"
)

// RingTime is how long an agent has to answer a call.
const RingTime = 5 * time.Second

// Stream is a gateway's end of a tunnel that the agent has accepted.
type Stream struct {
	*tunnel.Conn
	incoming *bufio.Reader
	// more is the reply's.
	more bool
}

func (s Stream) Read(p []byte) (int, error) { return s.incoming.Read(p) }

// Open opens a tunnel to a host's agent, whichever gateway that is connected
// to. The caller closes it, and the end of ctx breaks it. The agent's refusal is
// an [*api.Problem].
func Open(ctx context.Context, via *nats.Conn, host events.HostName, request hostapi.Call) (Stream, error) {
	ringing, cancel := context.WithTimeout(ctx, RingTime)
	defer cancel()
	conn, err := tunnel.Dial(ringing, via, host, request)
	if err != nil {
		return Stream{}, Silent(ctx, host)
	}
	context.AfterFunc(ctx, conn.Abort)
	stream := Stream{Conn: conn, incoming: bufio.NewReaderSize(conn, 32<<10)}
	var reply hostapi.Reply
	if line, err := stream.incoming.ReadSlice('\n'); err != nil || json.Unmarshal(line, &reply) != nil {
		conn.Abort()
		return Stream{}, Silent(ctx, host)
	}
	if reply.Status == http.StatusOK {
		stream.more = reply.More
		return stream, nil
	}
	_ = conn.Close()
	if reply.Status < http.StatusBadRequest || http.StatusText(reply.Status) == "" {
		reply.Status = http.StatusBadGateway
	}
	return Stream{}, problem.New(reply.Status, "%s", reply.Detail)
}

// Silent explains a call that broke off, unless the request is over anyway.
func Silent(ctx context.Context, host events.HostName) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return problem.New(http.StatusServiceUnavailable, "the agent on %s does not answer", host)
}
