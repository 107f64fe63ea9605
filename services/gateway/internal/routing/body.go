package routing

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	fastjson "github.com/goccy/go-json"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// bodyMode says how a route's JSON body is read.
//
// huma could bind it, but refuses an unknown field only by decoding each body
// twice, first into maps. That takes 2.4 times the CPU: 18 µs for 7 on a small
// submission, and 160 ms for 68 on one of 20,000 entries.
type bodyMode string

const (
	// bodyRequired is checked against its schema, and so is bodyOptional if it is there.
	bodyRequired bodyMode = "required"
	bodyOptional bodyMode = "optional"
	// bodyLean is decoded once, straight into its type. It is for busy routes
	// whose fields the rules check anyway.
	bodyLean bodyMode = "lean"
	// bodyLayered is bodyLean for a body in which a zero differs from nothing: see [Call.ZeroMembers].
	bodyLayered bodyMode = "layered"
	// bodyOpen is bodyLean that skips unknown fields, as a newer agent may send them.
	bodyOpen bodyMode = "open"
	// bodyQuick is bodyOpen with a decoder that takes a third of the CPU, and words its errors less well.
	// It is for agents' polls, which are most of what a large pool's server reads.
	bodyQuick bodyMode = "quick"
)

const (
	// bodyTime is how long a client has to send a JSON body.
	bodyTime = 5 * time.Minute
	// smallBody is the most that is worth decoding twice.
	smallBody = 1 << 20
	// largeBodies bounds the requests past smallBody that are in memory at once.
	largeBodies = 8
)

func decodeBody(c *Call, mode bodyMode, into reflect.Value) error {
	text, err := readBody(c)
	if err != nil {
		return err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	switch trimmed := bytes.TrimSpace(text); {
	case len(trimmed) == 0 && mode == bodyOptional:
		return nil
	case len(trimmed) == 0:
		return problem.Invalid("body", "it is empty; send a JSON object")
	case !utf8.Valid(text):
		return problem.Invalid("body", "it is not UTF-8")
	case trimmed[0] != '{':
		return problem.Invalid("body", "it is not a JSON object")
	}
	if c.share, err = c.router.scales.admit(text); err != nil {
		return err
	}
	if mode == bodyQuick {
		if err := fastjson.Unmarshal(text, into.Addr().Interface()); err != nil {
			return problem.Invalid("body", "%v", err)
		}
		return nil
	}
	err = decodeJSON(text, mode, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.HasPrefix(wrong.Value, "number ") {
		text = withIntegers(text)
		err = decodeJSON(text, mode, into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = problem.Invalid(wrong.Field, "it cannot be the %s", wrong.Value)
	}
	if mode == bodyLayered {
		c.Set(layeredKey, text)
	}
	if err == nil && (mode == bodyLean || mode == bodyLayered || mode == bodyOpen) {
		return nil
	}
	// The schema names a fault's place more exactly than the decoder does.
	if len(text) <= smallBody {
		if refusal := c.router.schemas.validate(into.Type(), text); refusal != nil {
			return refusal
		}
	}
	return err
}

func readBody(c *Call) ([]byte, error) {
	request := c.Request()
	if request.ContentLength > api.MaxRequestBytes {
		return nil, refuseUnread(c, errOversize())
	}
	control := http.NewResponseController(c.Response().Writer)
	_ = control.SetReadDeadline(time.Now().Add(bodyTime))
	// Memory follows what arrives, not what the header promises.
	text := bytes.NewBuffer(make([]byte, 0, min(max(request.ContentLength, 0), smallBody)+bytes.MinRead))
	_, err := text.ReadFrom(io.LimitReader(request.Body, smallBody+1))
	if err == nil && text.Len() > smallBody {
		select {
		case c.router.large <- struct{}{}:
			c.large = true
		default:
			return nil, refuseUnread(c, errCrowded())
		}
		_, err = text.ReadFrom(io.LimitReader(request.Body, api.MaxRequestBytes-smallBody))
	}
	if err != nil {
		return nil, problem.Invalid("body", "it could not be read: %v", err)
	}
	if text.Len() > api.MaxRequestBytes {
		return nil, refuseUnread(c, errOversize())
	}
	_ = control.SetReadDeadline(time.Time{})
	return text.Bytes(), nil
}

func errOversize() *api.Problem {
	refusal := problem.New(http.StatusRequestEntityTooLarge, "body: it is over the limit of 64 MiB for a request")
	refusal.Field = "body"
	return refusal
}

// refuseUnread answers at once, and then reads on for a moment: many clients
// look at the answer only after they have sent everything.
func refuseUnread(c *Call, refusal *api.Problem) error {
	control := http.NewResponseController(c.Response().Writer)
	_ = control.EnableFullDuplex()
	c.Response().Header().Set("Connection", "close")
	problem.Write(c.Response(), refusal)
	_ = control.Flush()
	_ = control.SetReadDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.Copy(io.Discard, c.Request().Body)
	return errAnswered
}

func decodeJSON(text []byte, mode bodyMode, into reflect.Value) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if mode != bodyOpen {
		decoder.DisallowUnknownFields()
	}
	err := decoder.Decode(into.Addr().Interface())
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return problem.Invalid("body", "malformed JSON at byte %d: %v", syntax.Offset, err)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return problem.Invalid("body", "malformed JSON: it ends too early")
	case err != nil:
		return problem.Invalid("body", "%v", err)
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return problem.Invalid("body", "trailing data after the JSON object, which ends at byte %d", decoder.InputOffset())
	}
	return nil
}
