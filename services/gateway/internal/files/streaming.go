package files

import (
	"io"
	"net/http"

	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (s *Service) streamingRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/hosts/{name}/runs/{run}/printed", ID: "streamPrinted", Summary: "Have what a run has just printed written to its file",
			Who: routing.Agents, Waits: true,
		}, s.streamPrinted),
	}
}

type streamInput struct {
	RunInput
	Stderr bool  `query:"stderr" doc:"The body is of stderr, not stdout."`
	Offset int64 `query:"offset" doc:"Where in the file it goes."`
}

// streamPrinted passes the bytes on, and stores nothing: the whole stream follows when the run ends.
func (s *Service) streamPrinted(c *routing.Call, in *streamInput) (delivery hostapi.Delivery, _ error) {
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return delivery, err
	}
	pick := func(stdout, stderr string) string {
		if in.Stderr {
			return stderr
		}
		return stdout
	}
	call := &hostapi.AppendCall{Owner: run.spec.Owner, Path: pick(manifest.Printed(&run.spec)), Umask: run.spec.Umask, Offset: in.Offset, Size: c.Request().ContentLength}
	switch {
	case call.Size < 0 || call.Size > hostapi.MaxAppend:
		return delivery, problem.Invalid("body", "it needs a length of at most %d bytes", hostapi.MaxAppend)
	case call.Path == "" || run.node > 0 && call.Path == pick(manifest.Printed(new(run.record.ExpandedNode(0)))):
		return delivery, problem.New(http.StatusGone, "node %d of job %s has no file of its own for that stream", run.node, run.record.ID)
	case run.fileAgent == "":
		return delivery, problem.New(http.StatusConflict, "no agent is in the filesystem domain %s", run.spec.FilesystemDomain)
	}
	send := func(w io.Writer) error {
		_, err := io.Copy(w, upload{c})
		return err
	}
	return hostcall.Ask[hostapi.Delivery](c.Ctx, &s.lines, hostcall.Question{Host: run.fileAgent, Call: hostapi.Call{Append: call}, Send: send}, nil)
}
