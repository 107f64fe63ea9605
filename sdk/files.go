package sdk

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// File names a file in the pool's store. Each user has files of their own, so a
// digest that is in the log lets nobody else read one.
type File struct {
	Digest events.Digest
	// Owner is the caller by default. Admins may name another.
	Owner events.UserName
	// OutputOf lets an auditor download one of that job's outputs.
	OutputOf events.JobID
}

func (f File) request(method string) transport.Request {
	query := url.Values{}
	if f.Owner != "" {
		query.Set("owner", string(f.Owner))
	}
	return transport.Request{Method: method, Path: "/v1/files/" + url.PathEscape(string(f.Digest)), Query: query}
}

// Upload stores size bytes of content as a file of the owner, or of the caller
// if that is empty. It sends no more than 32 KiB of a file that the pool has already.
func (c *Client) Upload(ctx context.Context, owner events.UserName, content io.ReaderAt, size int64) (File, error) {
	hash := sha256.New()
	if _, err := io.CopyN(hash, io.NewSectionReader(content, 0, size), size); err != nil {
		return File{}, fmt.Errorf("reading what to upload: %w", err)
	}
	file := File{Digest: events.Digest(hex.EncodeToString(hash.Sum(nil))), Owner: owner}
	return file, c.Store(ctx, file, content, size)
}

// Store is [Client.Upload] for a caller that knows the digest. Content with another is [ErrInvalid].
func (c *Client) Store(ctx context.Context, file File, content io.ReaderAt, size int64) error {
	const worthAsking = 32 << 10
	if size > worthAsking {
		if err := c.call(ctx, file.request(http.MethodHead), nil); !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrForbidden) {
			return err
		}
	}
	request := file.request(http.MethodPut)
	request.Length = size
	request.Body = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(content, 0, size)), nil }
	return c.call(ctx, request, nil)
}

// Download copies a file to w, and returns how many bytes that was. It resumes
// across a lost connection or server.
func (c *Client) Download(ctx context.Context, file File, w io.Writer) (int64, error) {
	return c.resume(ctx, w, false, func(offset int64) transport.Request {
		request := file.request(http.MethodGet)
		if file.OutputOf != (events.JobID{}) {
			request.Query.Set("job", file.OutputOf.String())
		}
		request.Query.Set("offset", strconv.FormatInt(offset, 10))
		return request
	})
}

// Outputs lists the files that a job's last attempt sent back, and where each belongs.
func (c *Client) Outputs(ctx context.Context, id events.JobID) ([]api.OutputFile, error) {
	outputs, err := answerOf[api.Outputs](ctx, c, get(jobPath(id.Target())+"/outputs", nil))
	return outputs.Items, err
}

// resume copies an answer to w, and asks again from where it broke off.
func (c *Client) resume(ctx context.Context, w io.Writer, endless bool, from func(copied int64) transport.Request) (int64, error) {
	var total int64
	for trouble := (outage{client: c, endless: endless}); ; {
		response, err := c.http.Stream(ctx, from(total))
		if err == nil {
			var copied int64
			copied, err = io.Copy(w, response.Body)
			_ = response.Body.Close()
			if total, trouble.worked = total+copied, true; copied > 0 {
				trouble.over()
			}
		}
		if err == nil {
			return total, nil
		}
		if err = trouble.endure(ctx, err); err != nil {
			return total, err
		}
	}
}
