// Package brokertest gives tests a journal on a real embedded NATS server.
package brokertest

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/internal/log/broker"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// Journal returns an empty journal and its connection, which end with the test.
func Journal(tb testing.TB) (*store.Store, *nats.Conn) {
	tb.Helper()
	b, err := broker.Start(tb.Context(), broker.Config{DataDir: tb.TempDir(), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(b.Close)
	j, err := b.Journal(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return j, b.Conn()
}
