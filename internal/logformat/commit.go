// Package logformat lays out the log as docs/log-format.md describes it: commits
// and their hash chain, messages, exports and backups. It knows nothing of NATS.
package logformat

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// Position is the end of a commit. The zero value is the start of the log.
type Position struct {
	// Seq is the commit's last event.
	Seq events.Seq
	// Message is the stream sequence of the commit's last part.
	Message uint64
	// Hash covers every event up to Seq.
	Hash events.Digest
}

// Commit is events that were stored together. It never changes, and may be kept.
type Commit struct {
	First events.Seq
	End   Position

	// lines is what the hash covers. secrets has a line for each event with a
	// secret digest.
	lines, secrets []byte
	// redacted says that it was read from an export, which has no secrets.
	redacted bool
	// time is that of the last event.
	time time.Time
}

// Lines yields each event's stored JSON, which has no secrets and no newline.
// The caller must not change it.
func (c *Commit) Lines() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(c.lines) {
			if end := len(line) - 1; !yield(line[:end:end]) {
				return
			}
		}
	}
}

// Events decodes the commit, anew at each call, with its secrets in place.
func (c *Commit) Events() ([]events.Event, error) {
	evs := make([]events.Event, c.End.Seq-c.First+1)
	secrets, seq := c.secrets, c.First
	for line := range c.Lines() {
		e := &evs[seq-c.First]
		err := decodeLine(line, seq, e)
		if digest, into := secretOf(e); err == nil && into != nil && !c.redacted {
			var secret []byte
			secret, secrets, _ = bytes.Cut(secrets, []byte("\n"))
			if err = checkSecret(digest, secret); err == nil {
				err = json.Unmarshal(secret, into)
			}
		}
		if err != nil {
			return nil, Damaged(seq, "%v", err)
		}
		seq++
	}
	return evs, nil
}

// secretOf returns where an event has its secret, or nil if it has none.
func secretOf(e *events.Event) (digest events.Digest, secret **events.Secret) {
	switch data := e.Data.(type) {
	case *events.JobSubmitted:
		digest, secret = data.SecretDigest, &data.Secret
	case *events.JobEdited:
		digest, secret = data.SecretDigest, &data.Secret
	default:
	}
	if secret == nil || digest == "" && *secret == nil {
		return "", nil
	}
	return digest, secret
}

func checkSecret(digest events.Digest, secret []byte) error {
	if events.DigestOf(secret) != digest {
		return errors.New("its environment does not match its secret_digest")
	}
	return nil
}

// Body is a commit that has no place in a log yet.
type Body struct {
	// Bytes has the events' lines up to split, and then the secrets.
	Bytes []byte
	split int
	last  events.Seq
	time  time.Time
}

// Body returns a copy of the commit, to be stored in another log.
func (c *Commit) Body() Body {
	return Body{slices.Concat(c.lines, c.secrets), len(c.lines), c.End.Seq, c.time}
}

// Header returns the header of the first message of the commit that follows prev.
func (b Body) Header(prev Position, partSize int) Header {
	return Header{
		Format: format, First: prev.Seq + 1, Last: b.last, Time: b.time.UTC(), Prev: prev.Hash,
		Hash: chain(prev.Hash, b.Bytes[:b.split]), Part: 1, Parts: (len(b.Bytes) + partSize - 1) / partSize,
	}
}

// Encode lays out the commit that follows the event after. It has at least one
// event, and is good until the next call.
func (enc *Encoder) Encode(after events.Seq, evs []events.Event) (Body, error) {
	enc.buf.Reset()
	var secrets []byte
	for i := range evs {
		e := &evs[i]
		if want := after + events.Seq(i) + 1; e.Seq != want {
			return Body{}, fmt.Errorf("event %d cannot be stored as event %d", e.Seq, want)
		}
		err := enc.encode(e)
		if digest, own := secretOf(e); err == nil && own != nil {
			var secret []byte
			if secret, err = json.Marshal(*own); err == nil {
				err = checkSecret(digest, secret)
			}
			secrets = append(append(secrets, secret...), '\n')
		}
		if err != nil {
			return Body{}, fmt.Errorf("event %d cannot be stored: %w", e.Seq, err)
		}
	}
	split, last := enc.buf.Len(), &evs[len(evs)-1]
	enc.buf.Write(secrets)
	return Body{enc.buf.Bytes(), split, last.Seq, last.Time}, nil
}

// chain returns the hash of the commit with these lines that follows prev.
func chain(prev events.Digest, lines []byte) events.Digest {
	h := sha256.New()
	h.Write([]byte(prev + "\n"))
	h.Write(lines)
	return events.Digest(hex.EncodeToString(h.Sum(nil)))
}
