package gateway

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/filestore"
)

// uploadStall is how long an upload may send nothing.
const uploadStall = time.Minute

func (g *gateway) fileRoutes() []route {
	return []route{
		streams(operation{
			pattern: "PUT /v1/files/{sha256}", id: "putFile", summary: "Store the body under its SHA-256", who: members, status: http.StatusNoContent,
		}, g.putFile),
		streams(operation{pattern: "HEAD /v1/files/{sha256}", id: "findFile", summary: "Find out whether a file is stored", who: members}, g.findFile),
		streams(operation{
			pattern: "GET /v1/files/{sha256}", id: "getFile", summary: "Read a stored file",
			who: members, media: []string{echo.MIMEOctetStream}, waits: true,
		}, g.getFile),
	}
}

type fileInput struct {
	Digest digest          `path:"sha256"`
	Owner  events.UserName `query:"owner" doc:"Whose file it is. The default is the caller."`
}

type keepFileInput struct {
	fileInput
	Printed bool `query:"printed" doc:"It is a job's stdout or stderr, which the pool keeps for longer."`
}

func (in *keepFileInput) use() filestore.Use {
	if in.Printed {
		return filestore.Printed
	}
	return filestore.Uploaded
}

type digest events.Digest

func (d *digest) UnmarshalText(text []byte) error {
	sum, err := hex.DecodeString(string(text))
	if err != nil || len(sum) != 32 {
		return fmt.Errorf("%.80q is not a SHA-256 of 64 hex digits", text)
	}
	*d = digest(hex.EncodeToString(sum))
	return nil
}

// fileKey lets users at their own files, and a host store files for the owners
// whose jobs it runs. A host reads only through its runs.
func (g *gateway) fileKey(c *call, in *fileInput) (filestore.Key, error) {
	key := filestore.Key{Owner: cmp.Or(in.Owner, c.caller.Name), Digest: events.Digest(in.Digest)}
	var allowed bool
	switch c.caller.Role {
	case events.RoleAdmin:
		allowed = true
	case events.RoleAuditor:
		allowed = c.Request().Method != http.MethodPut
	case events.RoleUser:
		allowed = key.Owner == c.caller.Name
	case events.RoleAgent:
		if c.Request().Method == http.MethodGet {
			break
		}
		host := events.HostName(c.caller.Name)
		if allowed = g.worksFor(host, key.Owner); !allowed {
			if _, err := g.reachEnd(c.ctx); err != nil {
				return key, logUnavailable(c.ctx, err)
			}
			allowed = g.worksFor(host, key.Owner)
		}
	}
	if !allowed {
		return key, refuse(http.StatusForbidden, "the %s %s may not %s the files of %s", c.caller.Role, c.caller.Name, c.Request().Method, key.Owner)
	}
	return key, nil
}

func (g *gateway) worksFor(host events.HostName, owner events.UserName) (works bool) {
	g.Replica.View(func(state *projection.State) {
		if h := state.Host(host); h != nil {
			for claim := range h.Runs() {
				works = works || claim.Owner == owner
			}
		}
	})
	return works
}

func (g *gateway) putFile(c *call, in *keepFileInput) error {
	key, err := g.fileKey(c, &in.fileInput)
	if err != nil {
		return err
	}
	if err := g.files.Put(c.ctx, key, in.use(), upload{c}); err != nil {
		return fileProblem(key, err)
	}
	return c.NoContent(http.StatusNoContent)
}

// upload is a request's body, which may take any time as long as it keeps coming.
type upload struct{ *call }

func (u upload) Read(p []byte) (int, error) {
	control := http.NewResponseController(u.Response().Writer)
	_ = control.SetReadDeadline(time.Now().Add(uploadStall))
	n, err := u.Request().Body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, invalid("body", "%v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return n, err
}

func (g *gateway) findFile(c *call, in *keepFileInput) error {
	key, err := g.fileKey(c, &in.fileInput)
	if err != nil {
		return err
	}
	size, err := g.files.Size(c.ctx, key)
	if err == nil && c.caller.Role != events.RoleAuditor {
		// The caller will now not send it, and counts on it as on an upload.
		err = g.files.Keep(c.ctx, key, in.use())
	}
	if err != nil {
		return fileProblem(key, err)
	}
	c.Response().Header().Set(echo.HeaderContentLength, strconv.FormatInt(size, 10))
	return c.NoContent(http.StatusOK)
}

type getFileInput struct {
	fileInput
	Offset int64 `query:"offset" doc:"Skip this many bytes."`
}

func (g *gateway) getFile(c *call, in *getFileInput) error {
	key, err := g.fileKey(c, &in.fileInput)
	if err != nil {
		return err
	}
	content, length, err := g.files.Open(c.ctx, key, in.Offset)
	if err != nil {
		return fileProblem(key, err)
	}
	defer content.Close()
	c.Response().Header().Set(echo.HeaderContentLength, strconv.FormatInt(length, 10))
	_, err = io.Copy(newOutlet(c, echo.MIMEOctetStream), content)
	return err
}

func fileProblem(key filestore.Key, err error) error {
	switch {
	case errors.Is(err, filestore.ErrNotFound):
		return refuse(http.StatusNotFound, "%s has no file %s in the pool", key.Owner, key.Digest)
	case errors.Is(err, filestore.ErrMismatch):
		return invalid("sha256", "%v", err)
	case errors.Is(err, manifest.ErrInvalid):
		return refuse(http.StatusBadRequest, "the file %s is %v", key.Digest, err)
	case errors.Is(err, journal.ErrFull):
		return refuse(http.StatusInsufficientStorage, "the pool's disk has no room for the file")
	case isProblem(err):
		return err
	}
	return refuse(http.StatusServiceUnavailable, "the file store is unavailable: %v", err)
}
