package broker

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const restartPause = 500 * time.Millisecond

// node is the embedded nats-server. After a failed write, NATS stores nothing
// more until it restarts, so the node restarts it once the disk has room.
type node struct {
	opts *server.Options
	log  *slog.Logger

	server atomic.Pointer[server.Server]
	// failed holds a token from a failed write until the restart.
	failed  chan struct{}
	healing atomic.Bool
	stop    context.CancelFunc
	healer  sync.WaitGroup
}

func (b *Broker) embed(ctx context.Context, cfg *Config) (err error) {
	opts := &server.Options{
		ServerName:             cfg.Name,
		DontListen:             true,
		NoSigs:                 true,
		JetStream:              true,
		DisableJetStreamBanner: true,
		StoreDir:               filepath.Join(cfg.DataDir, "nats"),
		SyncAlways:             true,
		JetStreamMaxMemory:     64 << 20,
		// By default NATS would keep to what was free when it started.
		JetStreamMaxStore: math.MaxInt64 / 4,
	}
	b.replicas = 1
	if cfg.clustered() {
		b.replicas = clusterReplicas
		if err := joinCluster(opts, cfg); err != nil {
			return err
		}
	}
	if err := checkMembership(opts.StoreDir, cfg); err != nil {
		return err
	}
	n := &node{opts: opts, log: cfg.Log, failed: make(chan struct{}, 1)}
	if err := n.start(ctx); err != nil {
		return err
	}
	ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	n.healer.Go(func() { n.heal(ctx) })
	b.node = n
	b.conn, err = nats.Connect("", append(connectOptions(cfg), nats.InProcessServer(n), nats.Token(opts.Authorization),
		nats.ReconnectWait(20*time.Millisecond), nats.ReconnectJitter(0, 0), nats.IgnoreDiscoveredServers())...)
	if err == nil && cfg.clustered() {
		_, err = b.conn.Subscribe(roomSubject, b.tellRoom)
	}
	return err
}

// InProcessConn connects to the server that is running now.
func (n *node) InProcessConn() (net.Conn, error) {
	s := n.server.Load()
	if s == nil {
		return nil, nats.ErrNoServers
	}
	return s.InProcessConn()
}

func (n *node) start(ctx context.Context) error {
	s, err := server.NewServer(n.opts.Clone())
	if err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	fatal := make(chan error, 1)
	s.SetLogger(&serverLog{log: n.log, fatal: fatal, failed: n.failed}, false, false)
	s.Start()
	for !s.ReadyForConnections(10 * time.Millisecond) {
		select {
		case err = <-fatal:
		default:
			err = ctx.Err()
		}
		if err != nil {
			s.Shutdown()
			return fmt.Errorf("starting NATS: %w", err)
		}
	}
	n.server.Store(s)
	return nil
}

func (n *node) shutDown() {
	if s := n.server.Swap(nil); s != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

func (n *node) close() {
	n.stop()
	n.healer.Wait()
	n.shutDown()
}

// heal restarts the server after each failed write, until ctx ends.
func (n *node) heal(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.failed:
		}
		n.healing.Store(true)
		n.log.Error("NATS could not write to its disk, and will restart when that has room", "dir", n.opts.StoreDir)
		select { // A write may fail for other reasons than room, and again at once.
		case <-ctx.Done():
			return
		case <-time.After(restartPause):
		}
		_ = retry.While(ctx, restartPause, retry.Always, func() error { return n.restart(ctx) })
		n.healing.Store(false)
	}
}

func (n *node) restart(ctx context.Context) error {
	if diskRoom(n.opts.StoreDir, 0) != store.RoomForAll {
		return store.ErrFull
	}
	n.shutDown()
	select {
	case <-n.failed:
	default:
	}
	if err := n.start(ctx); err != nil {
		n.log.Error("NATS did not restart", "error", err)
		return err
	}
	n.log.Info("the disk has room again, and NATS has restarted")
	return nil
}
