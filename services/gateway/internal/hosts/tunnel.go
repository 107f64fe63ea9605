package hosts

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/tunnel"
)

func (s *Service) tunnelRoutes() []routing.Route {
	return []routing.Route{
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/hosts/{name}/calls", ID: "calls", Summary: "Listen for calls to a host",
			Who: routing.Agents, Media: []string{routing.NDJSON}, Waits: true,
		}, s.calls),
		routing.Streams(routing.Operation{
			Pattern: "POST /v1/hosts/{name}/tunnels/{id}", ID: "tunnel", Summary: "Answer a call with a stream in both directions",
			Who: routing.Agents, Media: []string{echo.MIMEOctetStream}, Waits: true,
		}, s.tunnel),
	}
}

func (s *Service) calls(c *routing.Call, in *routing.HostInput) error {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return err
	}
	calls := make(chan *nats.Msg, 256)
	listener, err := tunnel.Listen(s.nats, in.Name, calls)
	if err != nil {
		return problem.LogUnavailable(c.Ctx, err)
	}
	defer listener.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	defer s.listening(in.Name)()
	out := routing.NewOutlet(c, routing.NDJSON)
	for line := []byte(nil); ; {
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
		select {
		case message := <-calls:
			line = message.Data
		case <-time.After(hostapi.CallHeartbeat):
			line = nil
		case <-c.Ctx.Done():
			return c.Ctx.Err()
		}
	}
}

type tunnelInput struct {
	routing.HostInput
	ID hostapi.TunnelID `path:"id"`
}

// tunnel joins an agent's connection to the gateway that called.
func (s *Service) tunnel(c *routing.Call, in *tunnelInput) error {
	const longestID = 64
	control := http.NewResponseController(c.Response().Writer)
	_ = control.EnableFullDuplex() // HTTP/2 always is
	c.Response().Header().Set(echo.HeaderConnection, "close")
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return err
	}
	if len(in.ID) > longestID {
		return problem.Invalid("id", "it is longer than %d characters", longestID)
	}
	conn, err := tunnel.Answer(c.Ctx, s.nats, in.Name, in.ID)
	if err != nil {
		return problem.New(http.StatusConflict, "the call %s is answered or over", in.ID)
	}
	defer context.AfterFunc(c.Ctx, conn.Abort)()
	switch request := c.Request(); {
	case request.Header.Get(echo.HeaderUpgrade) == hostapi.TunnelProtocol:
		return upgrade(c, conn)
	case request.ContentLength == 0:
		refusal := problem.New(http.StatusNotImplemented, "a proxy between the agent on %s and the server drops the headers Upgrade and Connection, "+
			"so the pool cannot call that host; see \"Behind a proxy\" in the manual", in.Name)
		_ = json.NewEncoder(conn).Encode(hostapi.Reply{Status: refusal.Status, Detail: refusal.Detail}) // The caller may be gone.
		_ = conn.Close()
		return refusal
	}
	// The last release's agent sends a body while it reads the answer.
	out := routing.NewOutlet(c, echo.MIMEOctetStream)
	if _, err := out.Write(nil); err != nil {
		conn.Abort()
		return err
	}
	return join(conn, c.Request().Body, out, func(error) { _ = control.SetReadDeadline(time.Now()) })
}

func upgrade(c *routing.Call, conn *tunnel.Conn) error {
	raw, buffered, err := c.Upgrade(hostapi.TunnelProtocol)
	if err != nil {
		conn.Abort()
		return err
	}
	defer context.AfterFunc(c.Ctx, func() { _ = raw.Close() })()
	stream := hostapi.NewDuplex(buffered, raw)
	return join(conn, stream, stream, func(err error) {
		if err == nil {
			_ = stream.End()
		}
		_ = raw.Close()
	})
}

// join copies both ways until the tunnel ends. Then it calls hangUp, which must end a read of from.
func join(conn *tunnel.Conn, from io.Reader, to io.Writer, hangUp func(error)) error {
	var upstream sync.WaitGroup
	defer upstream.Wait()
	upstream.Go(func() {
		if _, err := io.Copy(conn, from); err != nil {
			conn.Abort()
		}
		_ = conn.Close()
	})
	_, err := io.Copy(to, conn)
	if err == io.ErrClosedPipe { //nolint:errorlint // The tunnel's own word that this end closed it.
		err = nil
	}
	conn.Abort()
	hangUp(err)
	return err
}
