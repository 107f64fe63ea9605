package files

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// uploadStall is how long an upload may send nothing.
const uploadStall = time.Minute

func (s *Service) fileRoutes() []routing.Route {
	return []routing.Route{
		routing.Streams(routing.Operation{
			Pattern: "PUT /v1/files/{sha256}", ID: "putFile", Summary: "Store the body under its SHA-256", Who: routing.Members, Status: http.StatusNoContent,
		}, s.putFile),
		routing.Streams(routing.Operation{Pattern: "HEAD /v1/files/{sha256}", ID: "findFile", Summary: "Find out whether a file is stored", Who: routing.Members}, s.findFile),
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/files/{sha256}", ID: "getFile", Summary: "Read a stored file",
			Who: routing.Members, Media: []string{echo.MIMEOctetStream}, Waits: true,
		}, s.getFile),
	}
}

// FileInput names a stored file.
type FileInput struct {
	Digest digest          `path:"sha256"`
	Owner  events.UserName `query:"owner" doc:"Whose file it is. The default is the caller."`
}

type keepFileInput struct {
	FileInput
	Printed bool `query:"printed" doc:"It is a job's stdout or stderr, which the pool keeps until it is deleted."`
	Copied  bool `query:"copied" doc:"With printed: the submitter gets it as a file too, so it is kept only for a time."`
}

func (in *keepFileInput) use() filestore.Use { return useOf(in.Printed, in.Copied) }

func useOf(printed, copied bool) filestore.Use {
	switch {
	case printed && copied:
		return filestore.Copied
	case printed:
		return filestore.Printed
	}
	return filestore.Uploaded
}

type digest struct{ events.Digest }

func (d *digest) UnmarshalText(text []byte) error {
	sum, err := hex.DecodeString(string(text))
	if err != nil || len(sum) != 32 {
		return fmt.Errorf("%.80q is not a SHA-256 of 64 hex digits", text)
	}
	d.Digest = events.Digest(hex.EncodeToString(sum))
	return nil
}

// fileKey lets users at their own files, and a host store files for the owners
// whose jobs it runs. A host reads only through its runs.
func (s *Service) fileKey(c *routing.Call, in *FileInput) (filestore.Key, error) {
	key := filestore.Key{Owner: cmp.Or(in.Owner, c.Caller.Name), Digest: in.Digest.Digest}
	var allowed bool
	switch c.Caller.Role {
	case events.RoleAdmin:
		allowed = true
	case events.RoleAuditor:
		if allowed = c.Request().Method == http.MethodGet; allowed && !s.store.IsPrinted(c.Ctx, key) {
			return key, problem.New(http.StatusForbidden, "an auditor may not read a file that could be an input; to read an output, name its job")
		}
	case events.RoleUser:
		allowed = key.Owner == c.Caller.Name
	case events.RoleAgent:
		if c.Request().Method == http.MethodGet {
			break
		}
		var err error
		if allowed, err = s.worksFor(c.Ctx, events.HostName(c.Caller.Name), key.Owner); err != nil {
			return key, err
		}
	}
	if !allowed {
		return key, problem.New(http.StatusForbidden, "the %s %s may not %s the files of %s", c.Caller.Role, c.Caller.Name, c.Request().Method, key.Owner)
	}
	return key, nil
}

func (s *Service) worksFor(ctx context.Context, host events.HostName, owner events.UserName) (bool, error) {
	return s.pool.Find(ctx, func(state *projection.State) (works bool) {
		if h := state.Host(host); h != nil {
			for claim := range h.Runs() {
				works = works || claim.Owner == owner
			}
		}
		for _, unsent := range state.UnsentRuns(host) {
			works = works || unsent.Job.Origin.Owner == owner
		}
		return works
	})
}

// barred says why the caller may store no file, or is empty. A host still stores what a barred user's jobs leave.
func (s *Service) barred(c *routing.Call) (why string) {
	if c.Caller.Role == events.RoleUser {
		s.pool.Replica.View(func(state *projection.State) { why = state.Config.Admission.Bars(c.Caller.Name) })
	}
	return why
}

func (s *Service) putFile(c *routing.Call, in *keepFileInput) error {
	key, err := s.fileKey(c, &in.FileInput)
	if err != nil {
		return err
	}
	if why := s.barred(c); why != "" {
		return problem.New(http.StatusForbidden, "%s", why)
	}
	if err := s.store.Put(c.Ctx, key, in.use(), upload{c}, c.Request().ContentLength); err != nil {
		return fileProblem(key, err)
	}
	return c.NoContent(http.StatusNoContent)
}

// upload is a request's body, which may take any time as long as it keeps coming.
type upload struct{ *routing.Call }

func (u upload) Read(p []byte) (int, error) {
	control := http.NewResponseController(u.Response().Writer)
	_ = control.SetReadDeadline(time.Now().Add(uploadStall))
	n, err := u.Request().Body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, problem.Invalid("body", "%v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return n, err
}

func (s *Service) findFile(c *routing.Call, in *keepFileInput) error {
	key, err := s.fileKey(c, &in.FileInput)
	if err != nil {
		return err
	}
	size, err := s.store.Size(c.Ctx, key)
	if err == nil && s.barred(c) == "" {
		// The caller will now not send it, and counts on it as on an upload.
		err = s.store.Keep(c.Ctx, key, in.use())
	}
	if err != nil {
		return fileProblem(key, err)
	}
	c.Response().Header().Set(echo.HeaderContentLength, strconv.FormatInt(size, 10))
	return c.NoContent(http.StatusOK)
}

type getFileInput struct {
	FileInput
	Offset int64                          `query:"offset" doc:"Skip this many bytes."`
	Job    routing.Optional[events.JobID] `query:"job" doc:"The job that it is an output of, which an auditor must name."`
}

// readKey is fileKey that also lets an auditor at a job's outputs.
func (s *Service) readKey(c *routing.Call, in *getFileInput) (filestore.Key, error) {
	if c.Caller.Role != events.RoleAuditor || !in.Job.Given {
		return s.fileKey(c, &in.FileInput)
	}
	record, err := s.pool.Record(c.Ctx, s.pool.Now(), in.Job.Value)
	if err != nil {
		return filestore.Key{}, err
	}
	key := filestore.Key{Owner: record.Origin.Owner, Digest: in.Digest.Digest}
	outputs, err := s.placeNodes(c.Ctx, new(manifest.Plan), &record, record.History().Nodes)
	if err == nil && !slices.ContainsFunc(outputs, func(file api.OutputFile) bool { return file.Digest == key.Digest }) {
		err = problem.New(http.StatusForbidden, "an auditor may not read a file that is not an output of job %s", record.ID)
	}
	return key, err
}

func (s *Service) getFile(c *routing.Call, in *getFileInput) error {
	key, err := s.readKey(c, in)
	if err != nil {
		return err
	}
	content, length, err := s.store.Open(c.Ctx, key, in.Offset)
	if err != nil {
		return fileProblem(key, err)
	}
	defer content.Close()
	c.Response().Header().Set(echo.HeaderContentLength, strconv.FormatInt(length, 10))
	_, err = io.Copy(routing.NewOutlet(c, echo.MIMEOctetStream), content)
	return err
}

// fileProblem names no digest, since its words may become a job's hold reason, which all can read.
func fileProblem(key filestore.Key, err error) error {
	switch {
	case errors.Is(err, filestore.ErrNotFound):
		return problem.New(http.StatusNotFound, "%s has no such file in the pool", key.Owner)
	case errors.Is(err, filestore.ErrMismatch):
		return problem.Invalid("sha256", "%v", err)
	case errors.Is(err, manifest.ErrInvalid):
		return problem.New(http.StatusBadRequest, "the file is %v", err)
	case errors.Is(err, store.ErrFull):
		return problem.New(http.StatusInsufficientStorage, "the pool's disk is full")
	case errors.As(err, new(*filestore.QuotaError)):
		return problem.New(http.StatusInsufficientStorage, "%v", err)
	case problem.Is(err):
		return err
	}
	return problem.New(http.StatusServiceUnavailable, "the file store is unavailable: %v", err)
}
