package shells

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// AttachInput is what both routes take. It is exported so that it can be embedded.
type AttachInput struct {
	ID     events.JobID    `path:"id" doc:"A job, such as 12.0."`
	Name   hostapi.ShellID `query:"name" doc:"A random name of the client's choosing, by which it can resume."`
	Resume bool            `query:"resume" doc:"Go on with the shell of that name, whose connection broke."`
}

type shellInput struct {
	AttachInput
	Node int  `query:"node" doc:"The node of a parallel job."`
	Wait bool `query:"wait" doc:"Wait until the job runs."`
}

func (s *Service) shell(c *routing.Call, in *shellInput) error {
	return (&visit{Service: s, call: c, id: in.ID, node: in.Node, wait: in.Wait}).connect(&in.AttachInput, events.EntryShell)
}

func (s *Service) attach(c *routing.Call, in *AttachInput) error {
	return (&visit{Service: s, call: c, id: in.ID, wait: true}).connect(in, events.EntryAttach)
}

func (v *visit) connect(in *AttachInput, entry events.Entry) error {
	const longestName = 64
	err := v.locate()
	switch {
	case err != nil:
		return err
	case len(in.Name) > longestName:
		return problem.Invalid("name", "it is longer than %d characters", longestName)
	case !strings.EqualFold(v.call.Request().Header.Get(echo.HeaderUpgrade), api.ShellProtocol):
		return problem.New(http.StatusUpgradeRequired, "the request lacks the header Upgrade: %s; if a proxy drops it, see \"Behind a proxy\" in the manual", api.ShellProtocol)
	case entry == events.EntryAttach && v.record.Spec.Get().Interactive == "":
		return problem.New(http.StatusConflict, "job %s is not interactive; open a shell in it", v.id)
	}
	call := hostapi.ShellCall{ID: cmp.Or(in.Name, hostapi.ShellID(rand.Text())), User: v.call.Caller.Name, Attach: entry == events.EntryAttach, Resume: in.Resume}
	var stream hostcall.Stream
	if in.Resume {
		stream, err = v.resume(&call)
	} else {
		stream, err = v.enter(entry, func() hostapi.Call {
			call.Run = v.run
			return hostapi.Call{Shell: &call}
		})
	}
	if err != nil {
		return err
	}
	return join(v.call, stream)
}

// resume needs no run: a shell's last output can outlast its job.
func (v *visit) resume(call *hostapi.ShellCall) (hostcall.Stream, error) {
	var present bool
	v.pool.Replica.View(func(state *projection.State) {
		host := state.Host(v.host)
		present = host != nil && !host.Absent
	})
	if !present {
		return hostcall.Stream{}, problem.New(http.StatusGone, "the host of job %s is gone", v.id)
	}
	return hostcall.Open(v.call.Ctx, v.nats, v.host, hostapi.Call{Shell: call})
}

// join upgrades the request, and copies both ways. The agent reads a clean end only if the client is the one that ended it.
func join(c *routing.Call, stream hostcall.Stream) error {
	client, buffered, err := c.Upgrade(api.ShellProtocol)
	if err != nil {
		stream.Abort()
		return err
	}
	var upstream sync.WaitGroup
	defer upstream.Wait()
	defer client.Close()
	defer context.AfterFunc(c.Ctx, func() {
		stream.Abort()
		_ = client.Close()
	})()
	upstream.Go(func() {
		_, _ = io.Copy(stream.Conn, buffered)
		_ = stream.Close()
		_ = client.Close()
	})
	// After a failed write, what the client sent before it closed is still to be read.
	if _, err := io.Copy(client, stream); err != nil {
		_, _ = io.Copy(io.Discard, stream)
	}
	return nil
}
