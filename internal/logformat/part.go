package logformat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	fastjson "github.com/goccy/go-json"

	"github.com/roost-sched/roost/events"
)

// format is the version of exports, backups and messages that are not packed.
const format = 1

// Header is the first line of each message in the stream. The rest of the
// message is one part of a commit's body.
type Header struct {
	Format int        `json:"format"`
	First  events.Seq `json:"first"`
	Last   events.Seq `json:"last"`
	// Time is that of the last event.
	Time  time.Time     `json:"time"`
	Prev  events.Digest `json:"prev"`
	Hash  events.Digest `json:"hash"`
	Part  int           `json:"part"`
	Parts int           `json:"parts"`
}

// Final reports whether the message ends its commit.
func (h *Header) Final() bool { return h.Part == h.Parts }

// AppendMessage appends the header and a part of the body.
func (h *Header) AppendMessage(message, part []byte) ([]byte, error) {
	line, err := json.Marshal(h)
	return append(append(append(message, line...), '\n'), part...), err
}

// CutHeader splits a message of any format.
func CutHeader(message []byte) (h Header, part []byte, err error) {
	if message, err = unpacked(message); err != nil {
		return h, nil, err
	}
	line, part, _ := bytes.Cut(message, []byte("\n"))
	err = fastjson.Unmarshal(line, &h)
	switch {
	case h.Format > packedFormat:
		err = newerFormat(h.Format, packedFormat)
	case err != nil || h.Format != format || h.First < 1 || h.Last < h.First || h.Part < 1 || h.Part > h.Parts:
		err = fmt.Errorf("%.60q is not the header of a commit", line)
	}
	return h, part, err
}

func newerFormat(found, known int) error {
	return fmt.Errorf("it has format %d, and this Roost reads up to format %d: upgrade Roost", found, known)
}

// Assembler turns the stream's messages into commits, and checks the chain.
type Assembler struct {
	end  Position
	next uint64
	// begun is the header of the last part in body.
	begun Header
	body  []byte
}

// NewAssembler returns an assembler for the messages after a position.
func NewAssembler(from Position) *Assembler {
	return &Assembler{end: from, next: from.Message + 1}
}

// End is the end of the last whole commit.
func (a *Assembler) End() Position { return a.end }

// Next is the stream sequence of the message that is due.
func (a *Assembler) Next() uint64 { return a.next }

// Add takes the message that is due, and returns the commit that it ends, if
// any. A first part voids the parts of a commit that its writer never ended.
func (a *Assembler) Add(message []byte) (*Commit, error) {
	due := a.end.Seq + 1
	h, part, err := CutHeader(message)
	switch {
	case err != nil:
		return nil, Damaged(due, "message %d: %v", a.next, err)
	case h.First != due:
		return nil, Damaged(due, "message %d starts at event %d", a.next, h.First)
	case h.Prev != a.end.Hash:
		return nil, Damaged(due, "message %d does not carry the hash of the commit before it", a.next)
	case h.Part == 1:
		a.body = part[:len(part):len(part)]
	case h.Part == a.begun.Part+1 && h.Hash == a.begun.Hash:
		a.body = append(a.body, part...)
	default:
		return nil, Damaged(due, "message %d is part %d of a commit that lacks the part before", a.next, h.Part)
	}
	a.begun = h
	a.next++
	if !h.Final() {
		return nil, nil // A part that ends no commit is no error.
	}
	return a.finish()
}

func (a *Assembler) finish() (*Commit, error) {
	h, body := &a.begun, a.body
	a.body = nil
	split := 0
	for seq := h.First; seq <= h.Last; seq++ {
		length := bytes.IndexByte(body[split:], '\n')
		if length < 0 {
			return nil, Damaged(seq, "it is missing from its commit")
		}
		split += length + 1
	}
	if chain(h.Prev, body[:split]) != h.Hash {
		return nil, mismatch(h.First, h.Last)
	}
	a.end = Position{Seq: h.Last, Message: a.next - 1, Hash: h.Hash}
	return &Commit{First: h.First, End: a.end, lines: body[:split], secrets: body[split:], time: h.Time}, nil
}

func mismatch(first, last events.Seq) error {
	if first == last {
		return Damaged(first, "it does not match its hash")
	}
	return Damaged(first, "the commit of events %d to %d does not match its hash", first, last)
}
