package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// restartPause is how often a node that cannot store looks whether it can again.
	restartPause = 500 * time.Millisecond
	// stopPatience is how long NATS may take to stop. Its own waits end after 10 s.
	stopPatience = 45 * time.Second
)

// node is the embedded nats-server. It checks its files before each start. After a
// failed write, or when its files are found damaged, it stops to store until that is put right.
type node struct {
	opts *server.Options
	dir  natsdir.Dir
	log  *slog.Logger
	// member is what the data directory belongs to.
	member       string
	stopPatience time.Duration

	server atomic.Pointer[server.Server]
	// failed holds a token from a failed write until the restart.
	failed chan struct{}
	// suspected asks for a scrub, and damaged tells that one found something.
	suspected, damaged chan struct{}
	// broken gets the damage that a server on its own cannot go on with.
	broken chan error
	// healing is set from a failed write until NATS stores again.
	healing  atomic.Bool
	caughtUp atomic.Bool
	marker   marker
	peers    peerDisks

	stop    context.CancelFunc
	keepers sync.WaitGroup
}

func (b *Broker) embed(ctx context.Context, cfg *Config) error {
	n, err := newNode(cfg)
	if err != nil {
		return err
	}
	b.node, b.replicas = n, 1
	if cfg.clustered() {
		b.replicas = clusterReplicas
	}
	if err := n.checkMembership(); err != nil {
		return err
	}
	damage, err := n.open(ctx)
	if err != nil {
		return err
	}
	if err := b.connect(cfg); err != nil {
		return err
	}
	ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	n.keepers.Go(func() { n.keep(ctx, b.conn, damage) })
	n.keepers.Go(func() { n.keepMarks(ctx) })
	n.keepers.Go(func() { n.keepScrubbing(ctx) })
	if cfg.clustered() {
		n.keepers.Go(func() { n.keepTellingDisk(ctx, b.conn) })
	}
	return nil
}

func newNode(cfg *Config) (*node, error) {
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
	n := &node{
		opts: opts, log: cfg.Log, member: onItsOwn, stopPatience: stopPatience, stop: func() {}, peers: peerDisks{disks: map[string]*peerDisk{}}, marker: marker{last: map[string]uint64{}},
		dir:    natsdir.Dir{Path: opts.StoreDir, Clustered: cfg.clustered(), Marks: natsdir.OpenMarks(opts.StoreDir)},
		failed: make(chan struct{}, 1), suspected: make(chan struct{}, 1), damaged: make(chan struct{}, 1), broken: make(chan error, 1),
	}
	if !cfg.clustered() {
		return n, nil
	}
	n.member = fmt.Sprintf(inACluster, cfg.Name)
	return n, joinCluster(opts, cfg)
}

func (b *Broker) connect(cfg *Config) (err error) {
	n := b.node
	b.conn, err = nats.Connect("", append(connectOptions(cfg), nats.InProcessServer(n), nats.Token(n.opts.Authorization),
		nats.ReconnectWait(20*time.Millisecond), nats.ReconnectJitter(0, 0), nats.IgnoreDiscoveredServers())...)
	if err == nil && cfg.clustered() {
		_, err = b.conn.Subscribe(diskSubject, n.hearDisk)
	}
	if err == nil {
		_, err = b.conn.Subscribe(scrubSubject, func(*nats.Msg) { offer(n.suspected, struct{}{}) })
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

func (n *node) dataDir() string { return filepath.Dir(n.dir.Path) }

// open checks the files and starts NATS anew. If they are damaged, a cluster's
// node starts as a relay, and returns the damage for [node.mend].
func (n *node) open(ctx context.Context) (*natsdir.Damage, error) {
	n.shutDown()
	dropped, err := n.dir.Check(ctx)
	for _, cache := range dropped {
		n.log.Warn("deleted the snapshots, which are damaged and will be made again", "damage", cache)
	}
	damage, isDamage := errors.AsType[*natsdir.Damage](err)
	switch {
	case isDamage && n.dir.Clustered:
		return damage, n.relay(ctx)
	case isDamage:
		return nil, fmt.Errorf("the pool's data is damaged, and has been left as it is: %w. "+
			"Run roost salvage --data %s, which keeps what is sound and says what is lost; "+
			"or move that directory away, and load a backup with roost restore", err, n.dataDir())
	case err != nil:
		return nil, fmt.Errorf("checking the pool's data: %w", err)
	}
	return nil, n.start(ctx, n.opts.Clone())
}

// relay starts NATS anew without its files. It then has no vote and answers
// nothing itself, and the server works with the others' copies.
func (n *node) relay(ctx context.Context) error {
	n.shutDown()
	opts := n.opts.Clone()
	opts.JetStream, opts.StoreDir, opts.ServerName = false, "", opts.ServerName+"-relay"
	return n.start(ctx, opts)
}

// relayMeanwhile keeps one of three servers at work while it cannot store.
func (n *node) relayMeanwhile(ctx context.Context) {
	if !n.dir.Clustered {
		return
	}
	if err := n.relay(ctx); err != nil && ctx.Err() == nil {
		n.log.Error("NATS did not restart", "error", err)
	}
}

func (n *node) start(ctx context.Context, opts *server.Options) error {
	s, err := server.NewServer(opts)
	if err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	select {
	case <-n.failed:
	default:
	}
	fatal := make(chan error, 1)
	s.SetLogger(&serverLog{
		log: n.log, fatal: fatal, failed: n.failed, suspected: n.suspected,
		stores: s.GlobalAccount().JetStreamEnabled, stopRaft: func() { shutdownRaftNodes(s) },
	}, false, false)
	s.Start()
	for !s.ReadyForConnections(10 * time.Millisecond) {
		select {
		case err = <-fatal:
		default:
			err = ctx.Err()
		}
		if err != nil {
			watch := time.AfterFunc(n.stopPatience, n.crash)
			s.Shutdown()
			watch.Stop()
			return fmt.Errorf("starting NATS: %w", err)
		}
	}
	n.server.Store(s)
	return nil
}

func (n *node) shutDown() {
	defer time.AfterFunc(n.stopPatience, n.crash).Stop()
	n.mark(true)
	n.marker.mu.Lock()
	s := n.server.Swap(nil)
	n.marker.mu.Unlock()
	if s != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
	n.caughtUp.Store(false)
}

// crash ends a server whose NATS hangs, for its service manager to start again. NATS waits for a lock that it holds
// if the compaction of a Raft log is the first to find the disk full. No second NATS may open the files meanwhile,
// and an orderly stop would wait for this one. The pool takes it as it does a kill.
func (n *node) crash() {
	debug.SetTraceback("all")
	panic(fmt.Sprintf("NATS has not stopped in %s", n.stopPatience))
}

func (n *node) close() {
	n.keepers.Wait()
	n.shutDown()
	n.dir.Marks.Close()
}

// keep restarts NATS after each failed write or find of damage, until ctx ends.
func (n *node) keep(ctx context.Context, conn *nats.Conn, damage *natsdir.Damage) {
	for {
		if damage != nil {
			n.mend(ctx, conn, damage)
		} else if !n.awaitTrouble(ctx) {
			return
		}
		err := retry.While(ctx, restartPause, func(err error) bool { return !isDamage(err) }, func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			} else if n.healing.Load() && !n.mayRestart() {
				if n.server.Load() == nil {
					n.relayMeanwhile(ctx)
				}
				return store.ErrFull
			}
			if damage, err = n.open(ctx); err != nil && !isDamage(err) && ctx.Err() == nil {
				n.log.Error("NATS did not restart", "error", err)
			}
			return err
		})
		if isDamage(err) {
			n.broken <- err
		}
		if err != nil {
			return
		}
		if damage == nil && n.healing.Swap(false) {
			n.log.Info("the disk has room again, and NATS has restarted")
		}
	}
}

func isDamage(err error) bool {
	_, is := errors.AsType[*natsdir.Damage](err)
	return is
}

// awaitTrouble returns true when NATS must restart, and false if ctx ends.
func (n *node) awaitTrouble(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-n.damaged:
		n.dir.Doubt()
		return true
	case <-n.failed:
	}
	n.healing.Store(true)
	n.log.Error("NATS could not write to its disk, and will restart when that has room", "dir", n.dir.Path)
	// What is left of NATS after a failed write may still answer, from a copy that falls behind.
	n.relayMeanwhile(ctx)
	select { // A write may fail for other reasons than room, and again at once.
	case <-ctx.Done():
		return false
	case <-time.After(restartPause):
		return true
	}
}
