// Package broker gives a server its NATS: embedded alone, embedded as one of a
// cluster, or an existing one. Embedded NATS syncs before it acknowledges, and
// opens no port but that for its peers. A data directory has one broker at a time.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// Config says which NATS to use. With DataDir alone, it is one embedded node.
type Config struct {
	// DataDir is the server's data directory, which the broker locks.
	DataDir string
	// Name tells the nodes of a cluster apart, and must stay the same.
	Name string

	// ClusterListen is the address at which the other nodes reach this one.
	ClusterListen string
	// Peers are the nodes' addresses, with or without this one's.
	Peers []string
	// ClusterSecret is what the nodes know each other by.
	ClusterSecret string

	// URL is an existing NATS, or a comma list of its servers. It may hold a
	// user and a password, or a token.
	URL string
	// CredentialsFile holds a user's JWT and seed, and NKeyFile a seed alone.
	CredentialsFile, NKeyFile string
	// Replicas is the number of copies on an existing NATS. The default is 3
	// on a cluster and 1 otherwise.
	Replicas int

	// TLSCert and TLSKey are files that identify this server to its peers or to
	// the existing NATS. TLSCA is what they are checked against, in place of
	// the system's roots.
	TLSCert, TLSKey, TLSCA string
	// AllowCleartext lets an existing NATS on another machine go without TLS.
	AllowCleartext bool

	// Log gets NATS's warnings. The default is [slog.Default].
	Log *slog.Logger
}

// Broker is a connection to NATS, and the embedded server if there is one.
type Broker struct {
	conn     *nats.Conn
	replicas int
	lock     *os.File
	log      *slog.Logger
	// node is nil on an existing NATS.
	node *node
}

// Start locks the data directory and connects. It does not wait for the other
// nodes of a cluster.
func Start(ctx context.Context, cfg Config) (*Broker, error) {
	cfg.ClusterSecret = strings.TrimSpace(cfg.ClusterSecret)
	if cfg.Log == nil {
		cfg.Log = slog.Default()
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	lock, err := lockDir(cfg.DataDir)
	if err != nil {
		return nil, err
	}
	b := &Broker{lock: lock, log: cfg.Log}
	if cfg.URL != "" {
		err = b.dial(ctx, &cfg)
	} else {
		err = b.embed(ctx, &cfg)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Conn returns the connection, which reconnects for as long as it takes.
func (b *Broker) Conn() *nats.Conn { return b.conn }

// Replicas returns the number of copies that the log should have.
func (b *Broker) Replicas() int { return b.replicas }

// Journal opens the log, guarded against a full disk. In a cluster it waits
// until ctx ends for a majority of the nodes, and for three if the log is new.
func (b *Broker) Journal(ctx context.Context) (*store.Store, error) {
	opts := store.Options{Replicas: b.replicas}
	if b.node != nil {
		opts.Room, opts.Suspect = b.node.room, func() { _ = b.conn.Publish(scrubSubject, nil) }
		opts.MayPack = b.node.mayPack()
	}
	if b.node != nil && b.replicas == 1 {
		opts.Stored, opts.Purging = b.node.stored, b.node.purging
	}
	var log *store.Store
	late := func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }
	err := retry.While(ctx, 0, late, func() (err error) {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if log, err = store.Open(attempt, b.conn, opts); late(err) && ctx.Err() == nil {
			b.log.Warn("waiting for the other servers", "copies", b.replicas, "cause", err)
		}
		return err
	})
	if err != nil && ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		return nil, ctx.Err()
	}
	return log, err
}

// Close disconnects, stops the embedded server and unlocks the data directory.
func (b *Broker) Close() {
	if b.node != nil {
		b.node.stop()
	}
	if b.conn != nil {
		b.conn.Close()
	}
	if b.node != nil {
		b.node.close()
	}
	_ = syscall.Flock(int(b.lock.Fd()), syscall.LOCK_UN) // A child that has not reached its exec would keep it.
	_ = b.lock.Close()
}

func (c *Config) clustered() bool { return c.ClusterListen != "" || len(c.Peers) > 0 }

func (c *Config) check() error {
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{c.DataDir == "", "a server needs a data directory"},
		{c.URL != "" && (c.clustered() || c.ClusterSecret != ""), "--nats uses an existing NATS, so it cannot go with --cluster-listen, --peers or --cluster-secret-file"},
		{c.URL == "" && (c.CredentialsFile != "" || c.NKeyFile != "" || c.Replicas != 0), "NATS credentials and replicas are for an existing NATS: give its address with --nats"},
		{c.clustered() && (c.ClusterListen == "" || len(c.Peers) == 0), "a cluster needs both --cluster-listen and --peers"},
		{c.clustered() && c.Name == "", "each server of a cluster needs a --name of its own"},
		{c.clustered() && c.ClusterSecret == "", "a cluster needs --cluster-secret-file, with the same secret on each server"},
		{c.URL == "" && !c.clustered() && c.ClusterSecret != "", "--cluster-secret-file needs --cluster-listen and --peers"},
		{c.URL == "" && (c.TLSCert != "" && !c.clustered() || c.TLSCA != "" && c.TLSCert == ""), "TLS for NATS needs --nats, or a cluster with a certificate and a key on each server"},
		{(c.TLSCert == "") != (c.TLSKey == ""), "a TLS certificate and its key go together"},
	} {
		if rule.broken {
			return errors.New(rule.text)
		}
	}
	return nil
}

// lockDir takes a lock that ends with the process, however that ends.
func lockDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data directory: %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "server.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("locking the data directory: %w", err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("the data directory %s is in use by another Roost server: stop that one, or choose another with --data", dir)
		}
		return nil, fmt.Errorf("locking the data directory %s: %w", dir, err)
	}
	return lock, nil
}

// connectOptions are those of every connection.
func connectOptions(cfg *Config) []nats.Option {
	return []nats.Option{
		nats.Name("roost " + cfg.Name),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrSlowConsumer) { // The journal fetches what a slow follower missed.
				cfg.Log.Warn("NATS connection", "error", err)
			}
		}),
	}
}
