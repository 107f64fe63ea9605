package store

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Readers use JetStream's direct gets, which any replica answers, in place of
// consumers. So reading leaves no state on the servers, and needs no election.
const (
	fetchMessages = 2048
	fetchBytes    = 2 << 20

	statusHeader     = "Status"
	statusEndOfBatch = "204"
	statusNotFound   = "404"
)

// fetch returns up to count messages from the stream sequence first on: none,
// if the replica that answers has none yet.
func (s *Store) fetch(ctx context.Context, first uint64, count int) ([]*nats.Msg, error) {
	return s.fetchFrom(ctx, streamName, appendSubject, first, count)
}

// fetchFrom is fetch for one subject of any stream.
func (s *Store) fetchFrom(ctx context.Context, stream, subject string, first uint64, count int) ([]*nats.Msg, error) {
	inbox, err := s.nc.SubscribeSync(s.nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	request := fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`, first, subject, min(count, fetchMessages), fetchBytes)
	if err := s.nc.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+stream, inbox.Subject, request); err != nil {
		return nil, err
	}
	var batch []*nats.Msg
	for len(batch) < count {
		msg, err := inbox.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		switch status := msg.Header.Get(statusHeader); status {
		case "":
			if !follows(msg, batch) {
				return nil, fmt.Errorf("%w: a message was lost on the way", errNotYet)
			}
			batch = append(batch, msg)
		case statusEndOfBatch, statusNotFound:
			return batch, nil
		default:
			return nil, fmt.Errorf("%w: status %s %s", errNotYet, status, msg.Header.Get("Description"))
		}
	}
	return batch, nil
}

// fetchSome is fetchFrom where the stream is known to hold such a message.
func (s *Store) fetchSome(ctx context.Context, stream, subject string, first uint64, count int) (batch []*nats.Msg, err error) {
	err = s.awaitStored(ctx, func(ctx context.Context) (err error) {
		if batch, err = s.fetchFrom(ctx, stream, subject, first, count); err == nil && len(batch) == 0 {
			return errNotYet
		}
		return err
	})
	return batch, err
}

// follows reports whether the server sent msg right after the batch.
func follows(msg *nats.Msg, batch []*nats.Msg) bool {
	before := "0"
	if len(batch) > 0 {
		before = batch[len(batch)-1].Header.Get(jetstream.SequenceHeader)
	}
	return msg.Header.Get(jetstream.LastSequenceHeader) == before
}

// sequence returns a fetched or republished message's place in the stream.
func sequence(msg *nats.Msg) uint64 {
	seq, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	return seq
}

// message returns a message that the stream is known to hold.
func (s *Store) message(ctx context.Context, seq uint64) ([]byte, error) {
	batch, err := s.fetch(ctx, seq, 1)
	switch {
	case err != nil:
		return nil, err
	case len(batch) == 0:
		return nil, errNotYet
	case sequence(batch[0]) != seq:
		s.opts.suspect()
		return nil, fmt.Errorf("message %d is missing from the stream %s", seq, streamName)
	}
	return batch[0].Data, nil
}

// tail asks the stream's leader for the sequence of its last message.
func (s *Store) tail(ctx context.Context) (tail uint64, err error) {
	seen := s.seen.Load()
	err = s.awaitStored(ctx, func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, streamName)
		if err != nil {
			return err
		}
		info := stream.CachedInfo()
		if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
			return errNotYet
		}
		// NATS shortens a copy that it finds damaged, even the leader's.
		if tail = info.State.LastSeq; tail < seen {
			return fmt.Errorf("%w: its copy of the log ends with message %d, and had %d", errNotYet, tail, seen)
		}
		return nil
	})
	return tail, err
}
