package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
)

const (
	maxMessage = logformat.MaxMessage
	// headroom is for a part's header line and NATS's own headers.
	headroom = 1024
)

// NATS does not answer a message that it fails to write, so this is no [ErrFull].
var errFailedWrite = errors.New("the disk filled up during an append")

// Writer appends to the log. It is not safe for concurrent use.
type Writer struct {
	s   *Store
	end logformat.Position
	// tail is the stream's last message: that of end, or a void part after it.
	tail uint64
	enc  *logformat.Encoder
	// message is the one being stored, and spare is room for packing it.
	message, spare []byte
}

// NewWriter returns a writer that goes on from at. If a commit follows at
// already, the error is [ErrFenced].
func (s *Store) NewWriter(ctx context.Context, at logformat.Position) (*Writer, error) {
	end, tail, err := s.end(ctx)
	switch {
	case err != nil:
		return nil, err
	case end.Seq > at.Seq:
		return nil, ErrFenced
	case end != at:
		return nil, logformat.Damaged(end.Seq+1, "the log does not hold the commit that ends with event %d", at.Seq)
	}
	return &Writer{s: s, end: at, tail: tail, enc: logformat.NewEncoder()}, nil
}

// Append stores the events as one commit, and returns once it is durable. They
// must be complete, and numbered from the writer's position on.
//
// After [ErrFenced] or [ErrFull], nothing is stored. After any other error the
// outcome is unknown: drop the writer, and read the log.
func (w *Writer) Append(ctx context.Context, evs []events.Event) (logformat.Position, error) {
	if len(evs) == 0 {
		return w.end, nil
	}
	body, err := w.enc.Encode(w.end.Seq, evs)
	if err != nil {
		return logformat.Position{}, err
	}
	if room := w.s.opts.Room(len(body.Bytes)); room == NoRoom || room < RoomForAll && slices.ContainsFunc(evs, isSubmission) {
		return logformat.Position{}, ErrFull
	}
	if len(body.Bytes) > maxMessage {
		w.enc = logformat.NewEncoder() // One huge submission must not hold memory for good.
	}
	return w.store(ctx, body)
}

func isSubmission(e events.Event) bool { return e.Type == events.TypeJobSubmitted }

// store appends a commit.
func (w *Writer) store(ctx context.Context, body logformat.Body) (_ logformat.Position, err error) {
	size := int(min(w.s.nc.MaxPayload(), maxMessage)) - headroom
	h := body.Header(w.end, size)
	// One event shares nothing with its neighbours, and is mostly a submission that someone waits for.
	pack := h.Last > h.First && w.s.opts.MayPack != nil && w.s.opts.MayPack()
	for ; h.Part <= h.Parts; h.Part++ {
		part := body.Bytes[(h.Part-1)*size : min(h.Part*size, len(body.Bytes))]
		if w.message, err = h.AppendMessage(w.message[:0], part); err != nil {
			return logformat.Position{}, err
		}
		if pack {
			w.message, w.spare = logformat.AppendPacked(w.spare[:0], w.message), w.message
		}
		if err := w.publish(ctx); err != nil {
			return logformat.Position{}, err
		}
		w.tail++
	}
	w.s.saw(w.tail)
	w.end = logformat.Position{Seq: h.Last, Message: w.tail, Hash: h.Hash}
	return w.end, nil
}

// publish stores the message after the tail. Sending it again is safe, since
// only one message can take that place.
func (w *Writer) publish(ctx context.Context) error {
	unsure := false
	return retryBriefly(ctx, func(ctx context.Context) error {
		ack, err := w.s.js.Publish(ctx, appendSubject, w.message,
			jetstream.WithExpectLastSequence(w.tail), jetstream.WithRetryAttempts(0))
		w.s.opts.stored(ack)
		code := errorCode(err)
		switch {
		case code == jetstream.JSErrCodeStreamWrongLastSequence || code == codeAppendPending:
			return w.findOut(ctx)
		case full(err) && !unsure:
			return ErrFull
		case err != nil && w.s.opts.Room(0) == NoRoom:
			return errFailedWrite
		case err != nil && !errors.Is(err, jetstream.ErrNoStreamResponse):
			unsure = true
		}
		return err
	})
}

// findOut learns whose message has the place after the tail.
func (w *Writer) findOut(ctx context.Context) error {
	stored, err := w.s.message(ctx, w.tail+1)
	if err != nil {
		return fmt.Errorf("reading message %d: %w", w.tail+1, err)
	}
	if !bytes.Equal(stored, w.message) {
		return ErrFenced
	}
	w.s.opts.stored(&jetstream.PubAck{Stream: streamName, Sequence: w.tail + 1})
	return nil
}

// full reports whether NATS refused a message for want of room.
func full(err error) bool {
	code := errorCode(err)
	return code == codeAccountFull || code == codeServerFull || code == codeStorageFull ||
		code == codeStoreFailed && strings.Contains(err.Error(), "maximum") // A limit on the stream.
}
