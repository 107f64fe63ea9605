package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
)

const (
	// maxMessage is NATS's default payload limit, which a log keeps to so that it can move.
	maxMessage = 1 << 20
	// headroom is for a part's header line and NATS's own headers.
	headroom = 1024
)

// NATS does not answer a message that it fails to write, so this is no [ErrFull].
var errFailedWrite = errors.New("the disk filled up during an append")

// Writer appends to the log. It is not safe for concurrent use.
type Writer struct {
	j   *Journal
	end Position
	// tail is the stream's last message: that of end, or a void part after it.
	tail    uint64
	enc     *lineEncoder
	message []byte
}

// NewWriter returns a writer that goes on from at. If a commit follows at
// already, the error is [ErrFenced].
func (j *Journal) NewWriter(ctx context.Context, at Position) (*Writer, error) {
	end, tail, err := j.end(ctx)
	switch {
	case err != nil:
		return nil, err
	case end.Seq > at.Seq:
		return nil, ErrFenced
	case end != at:
		return nil, damaged(end.Seq+1, "the log does not hold the commit that ends with event %d", at.Seq)
	}
	return &Writer{j: j, end: at, tail: tail, enc: newLineEncoder()}, nil
}

// Append stores the events as one commit, and returns once it is durable. They
// must be complete, and numbered from the writer's position on.
//
// After [ErrFenced] or [ErrFull], nothing is stored. After any other error the
// outcome is unknown: drop the writer, and read the log.
func (w *Writer) Append(ctx context.Context, evs []events.Event) (Position, error) {
	if len(evs) == 0 {
		return w.end, nil
	}
	body, split, err := encodeCommit(w.enc, w.end.Seq, evs)
	if err != nil {
		return Position{}, err
	}
	if room := w.j.opts.Room(len(body)); room == NoRoom || room == RoomToFinish && slices.ContainsFunc(evs, isSubmission) {
		return Position{}, ErrFull
	}
	if len(body) > maxMessage {
		w.enc = newLineEncoder() // One huge submission must not hold memory for good.
	}
	last := &evs[len(evs)-1]
	return w.store(ctx, last.Seq, last.Time, body, split)
}

func isSubmission(e events.Event) bool { return e.Type == events.TypeJobSubmitted }

// store appends the body of a commit that ends with the event last.
func (w *Writer) store(ctx context.Context, last events.Seq, at time.Time, body []byte, split int) (_ Position, err error) {
	size := int(min(w.j.nc.MaxPayload(), maxMessage)) - headroom
	h := header{
		Format: format, First: w.end.Seq + 1, Last: last, Time: at.UTC(),
		Prev: w.end.Hash, Hash: chain(w.end.Hash, body[:split]), Parts: (len(body) + size - 1) / size,
	}
	for h.Part = 1; h.Part <= h.Parts; h.Part++ {
		part := body[(h.Part-1)*size : min(h.Part*size, len(body))]
		if w.message, err = h.appendMessage(w.message[:0], part); err != nil {
			return Position{}, err
		}
		if err := w.publish(ctx); err != nil {
			return Position{}, err
		}
		w.tail++
	}
	w.end = Position{Seq: h.Last, Message: w.tail, Hash: h.Hash}
	return w.end, nil
}

// publish stores the message after the tail. Sending it again is safe, since
// only one message can take that place.
func (w *Writer) publish(ctx context.Context) error {
	unsure := false
	return retryBriefly(ctx, func(ctx context.Context) error {
		_, err := w.j.js.Publish(ctx, appendSubject, w.message,
			jetstream.WithExpectLastSequence(w.tail), jetstream.WithRetryAttempts(0))
		code := errorCode(err)
		switch {
		case code == jetstream.JSErrCodeStreamWrongLastSequence || code == codeAppendPending:
			return w.findOut(ctx)
		case full(err) && !unsure:
			return ErrFull
		case err != nil && w.j.opts.Room(0) == NoRoom:
			return errFailedWrite
		case err != nil && !errors.Is(err, jetstream.ErrNoStreamResponse):
			unsure = true
		}
		return err
	})
}

// findOut learns whose message has the place after the tail.
func (w *Writer) findOut(ctx context.Context) error {
	stored, err := w.j.message(ctx, w.tail+1)
	if err != nil {
		return fmt.Errorf("reading message %d: %w", w.tail+1, err)
	}
	if !bytes.Equal(stored, w.message) {
		return ErrFenced
	}
	return nil
}

// full reports whether NATS refused a message for want of room.
func full(err error) bool {
	code := errorCode(err)
	return code == codeAccountFull || code == codeServerFull || code == codeStorageFull ||
		code == codeStoreFailed && strings.Contains(err.Error(), "maximum") // A limit on the stream.
}
