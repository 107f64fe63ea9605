package files

import (
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// readSaved serves what an evicted attempt saved: without a source, the manifest, or nothing if there is none.
func (s *Service) readSaved(c *routing.Call, in *readInputInput) error {
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return err
	}
	past := run.record.History()
	saved := past.Saved
	// A gang whose size has been edited starts afresh.
	if len(saved) != len(past.Nodes) || run.node >= len(saved) {
		return c.NoContent(http.StatusNoContent)
	}
	key := filestore.Key{Owner: run.spec.Owner, Digest: saved[run.node]}
	if in.Source != "" {
		index, err := s.store.Index(c.Ctx, key)
		if err != nil {
			return fileProblem(key, err)
		}
		if key.Digest = index.Digest(in.Source, api.FileName(in.Path)); key.Digest == "" {
			return problem.New(http.StatusForbidden, "job %s has not saved %s in %s", run.record.ID, in.Path, in.Source)
		}
	}
	content, err := s.openFile(c.Ctx, key, in.Offset)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(routing.NewOutlet(c, echo.MIMEOctetStream), content)
	return err
}
