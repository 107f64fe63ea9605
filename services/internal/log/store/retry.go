package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/retry"
)

// JetStream's error codes that nats.go has no names for.
const (
	codeAccountFull    jetstream.ErrorCode = 10002
	codeNoPeers        jetstream.ErrorCode = 10005
	codeServerFull     jetstream.ErrorCode = 10023
	codeStorageFull    jetstream.ErrorCode = 10047
	codeStoreFailed    jetstream.ErrorCode = 10077
	codeStreamOffline  jetstream.ErrorCode = 10118
	codeSubjectPending jetstream.ErrorCode = 10163
	codeAppendPending  jetstream.ErrorCode = 10164
)

// errNotYet is a request that the answering server is too far behind to serve.
var errNotYet = errors.New("NATS has not caught up")

func errorCode(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// transient reports whether an error can pass with a restart or an election.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case codeNoPeers, codeStreamOffline, jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeStreamNameInUse:
			return true
		case jetstream.JSErrCodeJetStreamNotEnabledForAccount, codeStorageFull:
			return false
		default:
			return refusal.Code == http.StatusServiceUnavailable || refusal.Code == http.StatusTooManyRequests
		}
	}
	for _, passing := range []error{
		errNotYet, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrSlowConsumer,
		nats.ErrDisconnected, nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse,
		// Servers that create the same stream at once may each be told either of these.
		jetstream.ErrBucketNotFound, jetstream.ErrBucketExists,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return false
}

// insist repeats a request until it succeeds, fails for good, or ctx ends.
func insist(ctx context.Context, request func(context.Context) error) error {
	err := retry.While(ctx, retryPause, transient, func() error {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return request(attempt)
	})
	if err != nil && ctx.Err() != nil && transient(err) {
		return fmt.Errorf("no answer from a majority of NATS servers (%s): %w", err.Error(), ctx.Err())
	}
	return err
}

// retryBriefly is insist for as long as an election can take.
func retryBriefly(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return insist(ctx, request)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
