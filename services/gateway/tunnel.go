package gateway

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/tunnel"
)

// ringTime is how long an agent has to answer a call.
const ringTime = 5 * time.Second

func (g *gateway) tunnelRoutes() []route {
	return []route{
		streams(operation{
			pattern: "GET /v1/hosts/{name}/calls", id: "calls", summary: "Listen for calls to a host",
			who: agents, media: []string{ndjsonMedia}, waits: true,
		}, g.calls),
		streams(operation{
			pattern: "POST /v1/hosts/{name}/tunnels/{id}", id: "tunnel", summary: "Answer a call with a stream in both directions",
			who: agents, media: []string{echo.MIMEOctetStream}, waits: true,
		}, g.tunnel),
	}
}

// hostStream is a gateway's end of a tunnel that the agent has accepted.
type hostStream struct {
	*tunnel.Conn
	incoming *bufio.Reader
}

func (s hostStream) Read(p []byte) (int, error) { return s.incoming.Read(p) }

// callHost opens a tunnel to a host's agent, whichever gateway that is connected
// to. The caller closes it, and the end of ctx breaks it. The agent's refusal is
// an [*api.Problem].
func (g *gateway) callHost(ctx context.Context, host events.HostName, request hostapi.Call) (hostStream, error) {
	ringing, cancel := context.WithTimeout(ctx, ringTime)
	defer cancel()
	conn, err := tunnel.Dial(ringing, g.NATS, host, request)
	if err != nil {
		return hostStream{}, hostSilent(ctx, host)
	}
	context.AfterFunc(ctx, conn.Abort)
	stream := hostStream{conn, bufio.NewReaderSize(conn, 32<<10)}
	var reply hostapi.Reply
	if line, err := stream.incoming.ReadSlice('\n'); err != nil || json.Unmarshal(line, &reply) != nil {
		conn.Abort()
		return hostStream{}, hostSilent(ctx, host)
	}
	if reply.Status == http.StatusOK {
		return stream, nil
	}
	_ = conn.Close()
	if reply.Status < http.StatusBadRequest || http.StatusText(reply.Status) == "" {
		reply.Status = http.StatusBadGateway
	}
	return hostStream{}, refuse(reply.Status, "%s", reply.Detail)
}

func hostSilent(ctx context.Context, host events.HostName) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refuse(http.StatusServiceUnavailable, "the agent on %s does not answer", host)
}

func (g *gateway) calls(c *call, in *hostInput) error {
	if err := c.caller.actsFor(in.Name); err != nil {
		return err
	}
	calls := make(chan *nats.Msg, 256)
	listener, err := tunnel.Listen(g.NATS, in.Name, calls)
	if err != nil {
		return logUnavailable(c.ctx, err)
	}
	defer listener.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	out := newOutlet(c, ndjsonMedia)
	for line := []byte(nil); ; {
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
		select {
		case message := <-calls:
			line = message.Data
		case <-time.After(hostapi.CallHeartbeat):
			line = nil
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}

type tunnelInput struct {
	hostInput
	ID hostapi.TunnelID `path:"id"`
}

// tunnel joins an agent's request and its answer to the gateway that called.
func (g *gateway) tunnel(c *call, in *tunnelInput) error {
	const longestID = 64
	control := http.NewResponseController(c.Response().Writer)
	_ = control.EnableFullDuplex() // HTTP/2 always is
	c.Response().Header().Set(echo.HeaderConnection, "close")
	if err := c.caller.actsFor(in.Name); err != nil {
		return err
	}
	if len(in.ID) > longestID {
		return invalid("id", "it is longer than %d characters", longestID)
	}
	conn, err := tunnel.Answer(c.ctx, g.NATS, in.Name, in.ID)
	if err != nil {
		return refuse(http.StatusConflict, "the call %s is answered or over", in.ID)
	}
	defer context.AfterFunc(c.ctx, conn.Abort)()
	var upstream sync.WaitGroup
	defer upstream.Wait()
	upstream.Go(func() {
		if _, err := io.Copy(conn, c.Request().Body); err != nil {
			conn.Abort()
		}
		_ = conn.Close()
	})
	out := newOutlet(c, echo.MIMEOctetStream)
	if _, err = out.Write(nil); err == nil {
		_, err = io.Copy(out, conn)
	}
	conn.Abort()
	_ = control.SetReadDeadline(time.Now())
	if err == io.ErrClosedPipe { //nolint:errorlint // The tunnel's own word that this end closed it.
		return nil
	}
	return err
}
