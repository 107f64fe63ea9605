package broker

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"syscall"

	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
)

// Salvaged says what [Salvage] did.
type Salvaged struct {
	natsdir.Loss
	// End is where the log ends now.
	End journal.Position
	// Aside is the directory that has what was changed or removed. It is empty
	// if nothing was damaged.
	Aside string
}

// Salvage makes a damaged data directory sound, at the cost of what the damage
// took. With alone, that of a cluster's node becomes that of a server on its own.
func Salvage(ctx context.Context, dataDir string, alone bool, log *slog.Logger) (done Salvaged, err error) {
	cfg := &Config{DataDir: dataDir, Log: log}
	n, err := newNode(cfg)
	if err != nil {
		return done, err
	}
	if _, err := os.Stat(n.dir.Path); err != nil {
		return done, fmt.Errorf("%s is not the data directory of a server that holds its own log: %w", dataDir, err)
	}
	if err := ownDir(n.dir.Path); err != nil {
		return done, err
	}
	lock, err := lockDir(dataDir)
	if err != nil {
		return done, err
	}
	b := &Broker{lock: lock, log: log, node: n, replicas: 1}
	defer b.Close()
	if done, err = n.salvage(ctx, alone); err != nil {
		return done, err
	}
	if err := n.start(ctx, n.opts.Clone()); err != nil {
		return done, err
	}
	if err := b.connect(cfg); err != nil {
		return done, err
	}
	stored, err := b.Journal(ctx)
	if err != nil {
		return done, err
	}
	for _, name := range done.Files {
		if err := stored.Files().Delete(ctx, name); err != nil {
			return done, fmt.Errorf("deleting what is left of the file %s: %w", name, err)
		}
	}
	done.End, err = stored.Seek(ctx, math.MaxUint64)
	return done, err
}

// ownDir keeps root from leaving files that the server's account cannot open.
func ownDir(dir string) error {
	var info syscall.Stat_t
	if err := syscall.Stat(dir, &info); err != nil || int(info.Uid) == os.Geteuid() {
		return err
	}
	return fmt.Errorf("%s belongs to the account with uid %d: run this as that account", dir, info.Uid)
}

func (n *node) salvage(ctx context.Context, alone bool) (done Salvaged, err error) {
	was, err := n.belongsTo()
	if err != nil {
		return done, err
	}
	dir := n.dir
	if dir.Clustered = was != "" && was != onItsOwn; dir.Clustered && !alone {
		return done, fmt.Errorf("%s belongs to %s, which mends itself from the other two: start it. If two of the three are lost, add --alone", n.dataDir(), was)
	}
	if !dir.Clustered {
		dir.Doubt()
		if _, err := dir.Check(ctx); !isDamage(err) {
			return done, err
		}
	}
	if done.Aside, err = os.MkdirTemp(n.dataDir(), "salvaged-"); err != nil {
		return done, err
	}
	if done.Loss, err = dir.Salvage(ctx, done.Aside); err != nil {
		return done, err
	}
	n.dir.Marks.Reset()
	return done, n.noteMembership()
}
