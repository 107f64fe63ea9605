package logformat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	fastjson "github.com/goccy/go-json"

	"github.com/roost-sched/roost/events"
)

// Encoder writes events as the log stores them: the JSON of [events.Event],
// one a line. It lays the envelope by hand, which reflection does slowly.
type Encoder struct {
	buf  bytes.Buffer
	json *json.Encoder
}

// NewEncoder returns an encoder with an empty buffer.
func NewEncoder() *Encoder {
	enc := new(Encoder)
	enc.json = json.NewEncoder(&enc.buf)
	enc.json.SetEscapeHTML(false)
	return enc
}

func (enc *Encoder) encode(e *events.Event) error {
	if e.Data == nil || e.Data.Type() != e.Type {
		return fmt.Errorf("its data is not of the type %q", e.Type)
	}
	b := strconv.AppendUint(append(enc.buf.AvailableBuffer(), `{"seq":`...), uint64(e.Seq), 10)
	b = append(append(b, `,"id":"`...), e.ID.String()...)
	b, err := e.Time.UTC().AppendText(append(b, `","time":"`...))
	if err != nil {
		return err
	}
	b = append(append(b, `","type":"`...), e.Type...)
	enc.buf.Write(append(b, `","actor":`...))
	if err := enc.member(&e.Actor, `,"data":`); err != nil {
		return err
	}
	return enc.member(e.Data, "}\n")
}

// member writes a value, and then next in place of the encoder's newline.
func (enc *Encoder) member(value any, next string) error {
	if err := enc.json.Encode(value); err != nil {
		return err
	}
	enc.buf.Truncate(enc.buf.Len() - 1)
	enc.buf.WriteString(next)
	return nil
}

var errEnvelope = errors.New("it is not an event with seq, id, time, type, actor and data, in that order")

// envelope is the text of an event's members.
type envelope struct{ seq, id, time, kind, actor, data []byte }

// cutEnvelope relies on the format's fixed order of members. No separator can
// occur inside a JSON string, where quotes are escaped.
func cutEnvelope(line []byte) (env envelope, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte(`{"seq":`))
	next := func(separator string) (member []byte) {
		if ok {
			member, rest, ok = bytes.Cut(rest, []byte(separator))
		}
		return member
	}
	env = envelope{seq: next(`,"id":"`), id: next(`","time":"`), time: next(`","type":"`), kind: next(`","actor":`), actor: next(`,"data":`)}
	data, closed := bytes.CutSuffix(rest, []byte("}"))
	env.data = data
	return env, ok && closed
}

// decodeLine reads the event that must have the number seq. Its decoder is four
// times as fast as encoding/json, which a test holds it to.
func decodeLine(line []byte, seq events.Seq, e *events.Event) error {
	env, ok := cutEnvelope(line)
	if !ok {
		return errEnvelope
	}
	if found, err := strconv.ParseUint(string(env.seq), 10, 64); err != nil || events.Seq(found) != seq {
		return fmt.Errorf("event %.20s stands in its place", env.seq)
	}
	if e.Data = events.Type(env.kind).New(); e.Data == nil {
		return &events.UnknownTypeError{Seq: seq, Type: events.Type(env.kind)}
	}
	e.Seq, e.Type = seq, e.Data.Type()
	return errors.Join(e.ID.UnmarshalText(env.id), e.Time.UnmarshalText(env.time),
		fastjson.Unmarshal(env.actor, &e.Actor), fastjson.Unmarshal(env.data, e.Data))
}
