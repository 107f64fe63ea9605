package sdk

import (
	"context"
	"net/http"
	"net/url"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// Files shows the quota and the largest stored files of an owner, or of the caller if that is empty.
func (c *Client) Files(ctx context.Context, owner events.UserName) (api.StoredFiles, error) {
	return answerOf[api.StoredFiles](ctx, c, transport.Request{Path: "/v1/files", Query: FileChoice{Owner: owner}.query()})
}

// FileChoice names stored files. One field besides Owner is set.
type FileChoice struct {
	// Owner is the caller by default, or the job's owner. Admins may name another.
	Owner events.UserName
	// Job is what a finished job, or the finished jobs of a cluster, left.
	Job    events.Target
	Digest events.Digest
	All    bool
}

func (f FileChoice) query() url.Values {
	query := url.Values{}
	if f.Owner != "" {
		query.Set("owner", string(f.Owner))
	}
	if f.Job.Cluster != 0 {
		query.Set("job", f.Job.String())
	}
	if f.Digest != "" {
		query.Set("sha256", string(f.Digest))
	}
	if f.All {
		query.Set("all", "true")
	}
	return query
}

// DeleteFiles deletes stored files for good, but for those that a job in the queue needs.
func (c *Client) DeleteFiles(ctx context.Context, choice FileChoice) (api.DeletedFiles, error) {
	return answerOf[api.DeletedFiles](ctx, c, transport.Request{Method: http.MethodDelete, Path: "/v1/files", Query: choice.query()})
}

// OutputsFetched says that the caller has written a job's owed outputs where they belong. What waited for them goes on.
func (c *Client) OutputsFetched(ctx context.Context, id events.JobID) (api.Changed, error) {
	return answerOf[api.Changed](ctx, c, transport.Request{Method: http.MethodPost, Path: jobPath(id.Target()) + "/outputs/fetched", Repeatable: true})
}

// ReleaseWithInputs is [Client.Release] for jobs whose input files were uploaded anew.
func (c *Client) ReleaseWithInputs(ctx context.Context, target events.Target, release api.Release) (api.Changed, error) {
	return answerOf[api.Changed](ctx, c, transport.Request{Method: http.MethodPost, Path: jobPath(target) + "/release", JSON: release})
}
