package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	subject = "roost.controller"
	// A request past NATS's payload limit goes in pieces, each acknowledged.
	// They name their request and their offset in it, and all but the last say that more follow.
	requestHeader = "Roost-Request"
	offsetHeader  = "Roost-Offset"
	moreHeader    = "Roost-More"
	headerRoom    = 512
	// abandonAfter is when the pieces of a request that never ends are dropped.
	abandonAfter = time.Minute
)

// ask is try, over NATS.
func (c *Client) ask(ctx context.Context, request *Request) (reply *Reply, taken bool) {
	body, err := json.Marshal(request)
	if err != nil {
		return &Reply{Refusal: &rules.Error{Kind: rules.Invalid, Message: err.Error()}}, false
	}
	if !c.conn.IsConnected() {
		return nil, false
	}
	last := &nats.Msg{Subject: subject, Data: body}
	if room := int(c.conn.MaxPayload()) - headerRoom; len(body) > room {
		if last = c.sendPieces(ctx, body, room); last == nil {
			return nil, false
		}
	}
	answer, err := c.conn.RequestMsgWithContext(ctx, last)
	if err != nil {
		return nil, !errors.Is(err, nats.ErrNoResponders)
	}
	if reply = new(Reply); json.Unmarshal(answer.Data, reply) != nil {
		return nil, true
	}
	return reply, true
}

// sendPieces sends all pieces but the last, which it returns, or nil on failure.
func (c *Client) sendPieces(ctx context.Context, body []byte, room int) *nats.Msg {
	id := nats.NewInbox()
	for offset := 0; ; offset += room {
		piece := &nats.Msg{Subject: subject, Data: body[offset:], Header: nats.Header{requestHeader: {id}, offsetHeader: {strconv.Itoa(offset)}}}
		if len(piece.Data) <= room {
			return piece
		}
		piece.Data = piece.Data[:room]
		piece.Header.Set(moreHeader, "1")
		if _, err := c.conn.RequestMsgWithContext(ctx, piece); err != nil {
			return nil
		}
	}
}

// Serve passes every request to handler until stop is called.
func (c *Client) Serve(handler Handler) (stop func(), err error) {
	pieces := assembly{}
	subscription, err := c.conn.Subscribe(subject, func(msg *nats.Msg) {
		body, whole := pieces.add(msg)
		if !whole {
			return
		}
		// A reply that is lost is a timeout to the asker, who must expect one anyway.
		respond := func(reply Reply) {
			if text, err := json.Marshal(reply); err == nil {
				_ = msg.Respond(text)
			}
		}
		request := new(Request)
		if err := json.Unmarshal(body, request); err != nil {
			respond(Reply{Refusal: &rules.Error{Kind: rules.Invalid, Message: err.Error()}})
			return
		}
		handler(request, respond)
	})
	if err != nil {
		return nil, fmt.Errorf("listen for commands: %w", err)
	}
	c.local.Store(&handler)
	return func() {
		c.local.CompareAndSwap(&handler, nil)
		_ = subscription.Unsubscribe()
	}, nil
}

// assembly holds the requests that have come in part.
type assembly map[string]partial

type partial struct {
	body    []byte
	updated time.Time
}

// add returns the whole request once msg completes one.
func (a assembly) add(msg *nats.Msg) (body []byte, whole bool) {
	maps.DeleteFunc(a, func(_ string, p partial) bool { return time.Since(p.updated) > abandonAfter })
	id := msg.Header.Get(requestHeader)
	if id == "" {
		return msg.Data, true
	}
	body = a[id].body
	delete(a, id)
	if msg.Header.Get(offsetHeader) != strconv.Itoa(len(body)) {
		// The first pieces went to an earlier leader.
		return nil, false
	}
	if body = append(body, msg.Data...); msg.Header.Get(moreHeader) == "" {
		return body, true
	}
	a[id] = partial{body, time.Now()}
	_ = msg.Respond(nil)
	return nil, false
}
