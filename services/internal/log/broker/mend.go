package broker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// mend sets a damaged copy aside, for NATS to make a new one from the others.
//
// A commit is acknowledged once two servers have it, so this one may be one of
// only two. Were it to vote with an empty or half-copied log, the third could be
// elected without that commit. It therefore stays a relay until both others have
// all that was acknowledged. From then on nothing rests on what it has forgotten.
func (n *node) mend(ctx context.Context, conn *nats.Conn, damage *natsdir.Damage) {
	n.log.Error("this server's copy of the pool's data is damaged, and will be replaced from the other two", "damage", damage)
	const warnEvery = 30 * time.Second
	left, warned := time.Now(), time.Now().Add(10*time.Second-warnEvery)
	_ = retry.While(ctx, groupMarksEvery, retry.Always, func() error {
		err := n.othersHaveAll(ctx, conn, left)
		if err == nil {
			_ = conn.Publish(scrubSubject, nil) // They are about to be copied.
			n.shutDown()
			err = n.setAside()
		}
		if err != nil && ctx.Err() == nil && time.Since(warned) > warnEvery {
			warned = time.Now()
			n.log.Error("this server's copy is damaged, and can be replaced only while both other servers are up and sound. "+
				"If one of them is lost for good, load a backup with roost restore, or see roost salvage --help", "damage", damage, "cause", err)
		}
		return err
	})
}

// othersHaveAll wants each stream to have a leader, and a follower that has told
// it since this node left that it holds all that is committed.
func (n *node) othersHaveAll(ctx context.Context, conn *nats.Conn, left time.Time) error {
	if n.server.Load() == nil {
		return nil // They had, and setting aside failed.
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, name := range store.Streams() {
		away := time.Since(left)
		stream, err := js.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) && name != store.LogStream {
			continue // The pool was never wholly set up.
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		group := stream.CachedInfo().Cluster
		if group == nil || group.Leader == "" || group.Leader == n.opts.ServerName {
			return fmt.Errorf("%s has no leader", name)
		}
		if !slices.ContainsFunc(group.Replicas, func(peer *jetstream.PeerInfo) bool {
			return peer.Name != n.opts.ServerName && peer.Name != group.Leader && peer.Current && peer.Lag == 0 && peer.Active > 0 && peer.Active < away
		}) {
			return fmt.Errorf("only %s has all of %s", group.Leader, name)
		}
	}
	return nil
}

func (n *node) damagedCopy() string { return n.dir.Path + ".damaged" }

// setAside keeps the damaged copy until the new one is sound, if the disk holds both.
func (n *node) setAside() error {
	if _, err := os.Stat(n.dir.Path); err == nil {
		n.dropDamagedCopy()
		if err := os.Rename(n.dir.Path, n.damagedCopy()); err != nil {
			return err
		}
	}
	n.dir.Marks.Reset()
	size := 0
	_ = filepath.Walk(n.damagedCopy(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += int(info.Size())
		}
		return nil
	})
	if store.DiskRoom(n.dataDir(), 2*size) != store.RoomForAll {
		n.dropDamagedCopy()
	}
	n.log.Info("copying the pool's data from the other servers")
	return n.noteMembership()
}

func (n *node) dropDamagedCopy() {
	if err := os.RemoveAll(n.damagedCopy()); err != nil {
		n.log.Warn("cannot delete the damaged copy", "error", err)
	}
}
