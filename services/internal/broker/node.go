package broker

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// node is the embedded nats-server.
type node struct {
	server *server.Server
}

func (b *Broker) embed(ctx context.Context, cfg *Config) error {
	opts := &server.Options{
		ServerName:             cfg.Name,
		DontListen:             true,
		NoSigs:                 true,
		JetStream:              true,
		DisableJetStreamBanner: true,
		StoreDir:               filepath.Join(cfg.DataDir, "nats"),
		SyncAlways:             true,
		JetStreamMaxMemory:     64 << 20,
		JetStreamMaxStore:      math.MaxInt64 / 4,
	}
	b.replicas = 1
	s, err := server.NewServer(opts)
	if err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	log := &serverLog{log: cfg.Log, fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	b.node = &node{server: s}
	s.Start()
	for !s.ReadyForConnections(10 * time.Millisecond) {
		select {
		case err := <-log.fatal:
			return fmt.Errorf("starting NATS: %w", err)
		case <-ctx.Done():
			return ctx.Err()
		default:
		}
	}
	b.conn, err = nats.Connect("", append(connectOptions(cfg), nats.InProcessServer(s))...)
	return err
}

func (n *node) stop() {
	n.server.Shutdown()
	n.server.WaitForShutdown()
}
