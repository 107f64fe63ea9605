// Package controller is the log's only writer.
//
// The elected controller checks each command against its own projection, runs
// the matchmaker for serial jobs, watches leases, and appends what it decided.
// It goes on deciding while an append is in flight, and stores all that has
// gathered as the next commit. Nothing is answered before it is durable. When an
// append fails, the controller drops its state and stands for election again.
package controller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/controller/internal/mailer"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/live"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	office = "controller"
	// campaignPause keeps a controller that cannot lead from spinning.
	campaignPause = 200 * time.Millisecond
)

// Config is what a controller runs on.
type Config struct {
	// Name tells this server from the others.
	Name    string
	Journal *store.Store
	Replica *replica.Replica
	Bus     *bus.Client
	// Figures has what running jobs consume.
	Figures *live.Board
	// Pool returns the configuration that this controller enters when it is elected.
	Pool    func() events.PoolConfig
	Metrics prometheus.Registerer
	Logger  *slog.Logger

	// do is [rules.Tx.Do], unless a test has made it faulty.
	do func(*rules.Tx, *rules.Command) (rules.Result, error)
}

// Run leads whenever it is elected, until ctx ends or the log cannot be read.
func Run(ctx context.Context, config Config) error {
	if config.do == nil {
		config.do = (*rules.Tx).Do
	}
	metrics, panics := newMetrics(config.Metrics), &panics{commands: map[events.Digest]time.Time{}}
	err := retry.With(ctx, backoff.NewConstantBackOff(campaignPause), func() error {
		err := serveTerm(ctx, &config, metrics, panics)
		if _, damaged := errors.AsType[*journal.DamageError](err); damaged || ctx.Err() != nil {
			return backoff.Permanent(err)
		}
		config.Logger.Warn("the controller is not leading, and will stand again", "error", err)
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func serveTerm(ctx context.Context, config *Config, metrics *metrics, panics *panics) error {
	term, err := config.Journal.Campaign(ctx, office, config.Name)
	if err != nil {
		return err
	}
	defer term.Resign()
	if err := config.Replica.CatchUp(ctx); err != nil {
		return err
	}
	snapshot, at := config.Replica.Copy()
	state, err := snapshot.State()
	if err != nil {
		return err
	}
	writer, err := config.Journal.NewWriter(ctx, at)
	if err != nil {
		return err
	}
	config.Logger.Info("leading the pool", "name", config.Name, "seq", at.Seq)
	metrics.leader.Set(1)
	defer metrics.leader.Set(0)
	config.Replica.KeepSnapshots(true)
	defer config.Replica.KeepSnapshots(false)
	var mailing sync.WaitGroup
	defer mailing.Wait()
	leading, stop := context.WithCancel(ctx)
	defer stop()
	mailing.Go(func() {
		mailer.Run(leading, mailer.Config{Replica: config.Replica, Bus: config.Bus, Leading: term.Valid, Logger: config.Logger})
	})
	return newLeader(config, term, state, &committer{config: config, writer: writer, metrics: metrics}, panics).run(ctx)
}
