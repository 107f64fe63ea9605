package shells

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

type scratchInput struct {
	ID     events.JobID `path:"id" doc:"A job, such as 12.0."`
	Path   string       `query:"path" doc:"A file within the job's working or scratch directory, or /dev/stdout or /dev/stderr."`
	Node   int          `query:"node" doc:"The node of a parallel job."`
	Last   int64        `query:"last" doc:"Skip all but this many bytes."`
	Follow bool         `query:"follow" doc:"Stay open until the job's processes are gone."`
	Wait   bool         `query:"wait" doc:"Wait until the job runs."`
}

func (s *Service) scratch(c *routing.Call, in *scratchInput) error {
	const longestPath = 4096
	v := &visit{Service: s, call: c, id: in.ID, node: in.Node, wait: in.Wait}
	if err := v.locate(); err != nil {
		return err
	}
	call, entry := hostapi.ScratchCall{Path: in.Path, Last: in.Last, Follow: in.Follow}, events.EntryFile
	switch {
	case in.Path == "/dev/stdout" || in.Path == "/dev/stderr":
		// Other routes give the same without an entry.
		call.Path, call.Stream, entry = "", hostapi.Stream(filepath.Base(in.Path)), ""
	case !filepath.IsLocal(in.Path) || len(in.Path) > longestPath || strings.Contains(in.Path, "\x00"):
		return problem.Invalid("path", "%.200q is not a file within the job's directory", in.Path)
	}
	stream, err := v.enter(entry, func() hostapi.Call {
		call.Run = v.run
		return hostapi.Call{Scratch: &call}
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	out := routing.NewOutlet(c, echo.MIMEOctetStream)
	if _, err = out.Write(nil); err == nil {
		_, err = io.Copy(out, stream)
	}
	return err
}
