package live

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	subject = "roost.figures"
	// senderHeader lets a server pass over its own messages without decoding them.
	senderHeader = "Roost-Sender"
	shareEvery   = 250 * time.Millisecond
	// runsPerMessage keeps a message well within NATS's limit of 1 MiB.
	runsPerMessage = 2048
)

// Share sends what is posted here to the other servers, and takes in theirs,
// until ctx ends. Every server thus has all figures before it comes to lead.
func (b *Board) Share(ctx context.Context, conn *nats.Conn) error {
	sender := nats.NewInbox()
	subscription, err := conn.Subscribe(subject, func(msg *nats.Msg) {
		var postings []posting
		if msg.Header.Get(senderHeader) == sender || json.Unmarshal(msg.Data, &postings) != nil {
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, p := range postings {
			b.take(p)
		}
	})
	if err != nil {
		return fmt.Errorf("listen for hosts' figures: %w", err)
	}
	defer func() { _ = subscription.Unsubscribe() }()
	b.takeUnshared(true)
	defer b.takeUnshared(false)
	ticker := time.NewTicker(shareEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		// What NATS would keep for a connection that is down would arrive out of date.
		for postings := b.takeUnshared(true); len(postings) > 0 && conn.IsConnected(); {
			n := batchSize(postings)
			if data, err := json.Marshal(postings[:n]); err == nil {
				_ = conn.PublishMsg(&nats.Msg{Subject: subject, Header: nats.Header{senderHeader: {sender}}, Data: data})
			}
			postings = postings[n:]
		}
	}
}

func (b *Board) takeUnshared(sharing bool) []posting {
	b.mu.Lock()
	defer b.mu.Unlock()
	postings := b.unshared
	b.unshared, b.sharing = nil, sharing
	return postings
}

// batchSize returns how many of the postings go in one message. A host's own part is as large as two runs.
func batchSize(postings []posting) int {
	runs := 0
	for i, p := range postings {
		if runs += 2 + len(p.Runs); runs > runsPerMessage && i > 0 {
			return i
		}
	}
	return len(postings)
}
