package sdk

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/transport"
)

const (
	// submitTimeout is how long a small submission may take in all.
	submitTimeout = 10 * time.Second
	// slowestUpload, in bytes a second, gives a large one more.
	slowestUpload = 256 << 10
)

// A SubmitOption changes how a submission is made.
type SubmitOption struct{ key string }

// IdempotencyKey makes a submission happen once, however often it is sent and
// by whichever process: a repeat gets the first one's answer. Without it, each
// call makes a key of its own, which covers only that call's retries.
func IdempotencyKey(key string) SubmitOption { return SubmitOption{key} }

// Submit queues a cluster of like jobs, and returns once that is durable. A
// pool that cannot accept work gives [ErrUnavailable] within about ten seconds.
func (c *Client) Submit(ctx context.Context, spec api.JobSpec, options ...SubmitOption) (api.Submitted, error) {
	return c.submit(ctx, transport.Request{Path: "/v1/jobs", JSON: spec}, options)
}

// SubmitCluster is [Client.Submit] for jobs that differ. It queues all or none.
func (c *Client) SubmitCluster(ctx context.Context, spec api.ClusterSpec, options ...SubmitOption) (api.Submitted, error) {
	return c.submit(ctx, transport.Request{Path: "/v1/clusters", JSON: spec}, options)
}

func (c *Client) submit(ctx context.Context, request transport.Request, options []SubmitOption) (api.Submitted, error) {
	if err := checkUTF8(request.JSON); err != nil {
		return api.Submitted{}, err
	}
	key := rand.Text()
	for _, option := range options {
		if option.key != "" {
			key = option.key
		}
	}
	request.Method, request.Repeatable, request.Header = http.MethodPost, true, http.Header{"Idempotency-Key": {key}}
	if err := request.Encode(); err != nil {
		return api.Submitted{}, typed(err)
	}
	limit := submitTimeout + time.Duration(request.Length/slowestUpload)*time.Second
	late := fmt.Errorf("no answer within %v: the jobs may or may not be queued", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, &kindError{ErrUnavailable, late})
	defer cancel()
	return answerOf[api.Submitted](ctx, c, request)
}
