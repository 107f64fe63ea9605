// Package reload lets a gateway have every server read its config file again, over plain NATS.
package reload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/api"
)

const (
	subject = "roost.reload"
	// patience is how long the first server has to answer, and a reload to reach the log.
	patience = 10 * time.Second
	// rollCall is how long the others have to say that they are there.
	rollCall = time.Second
)

// answer is sent twice by each server: as it begins, and when it is done.
type answer struct {
	api.ReloadedServer
	Done bool `json:"done"`
}

// Serve calls reload for each request, until ctx ends.
func Serve(ctx context.Context, conn *nats.Conn, name string, reload func() error) error {
	subscription, err := conn.Subscribe(subject, func(msg *nats.Msg) {
		said := answer{ReloadedServer: api.ReloadedServer{Name: name}}
		send := func() {
			if data, err := json.Marshal(said); err == nil {
				_ = msg.Respond(data) // The caller says which servers it heard from.
			}
		}
		send()
		if err := reload(); err != nil {
			said.Error = err.Error()
		}
		said.Done = true
		send()
	})
	if err != nil {
		return fmt.Errorf("listen for reloads: %w", err)
	}
	<-ctx.Done()
	_ = subscription.Unsubscribe() // It fails only on a closed connection.
	return nil
}

// All returns what became of it on each server that answered.
func All(ctx context.Context, conn *nats.Conn) (servers []api.ReloadedServer, err error) {
	answers, err := conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := conn.PublishRequest(subject, answers.Subject, nil); err != nil {
		return nil, err
	}
	for start, busy := time.Now(), map[string]bool{}; ; {
		limit := patience
		if len(servers) > 0 && len(busy) == 0 {
			limit = rollCall
		}
		wait, cancel := context.WithDeadline(ctx, start.Add(limit))
		msg, err := answers.NextMsgWithContext(wait)
		cancel()
		var said answer
		switch {
		case err != nil:
			for name := range busy {
				servers = append(servers, api.ReloadedServer{Name: name, Error: "it has not finished"})
			}
			if len(servers) == 0 {
				return nil, errors.New("no server that runs the controller answers")
			}
			return servers, nil
		case json.Unmarshal(msg.Data, &said) != nil:
		case said.Done:
			delete(busy, said.Name)
			servers = append(servers, said.ReloadedServer)
		default:
			busy[said.Name] = true
		}
	}
}
