package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/controller"
	"github.com/roost-sched/roost/services/dedicated"
	"github.com/roost-sched/roost/services/gateway"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/live"
	"github.com/roost-sched/roost/services/internal/log/broker"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
	"github.com/roost-sched/roost/services/internal/reload"
)

func newServerCommand() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run a pool's controller, dedicated scheduler and gateway",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
			defer stop()
			s := &server{flags: &flags, log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
			s.onReady = func(address) {}
			return s.run(ctx)
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

// server is the services of one process, and what they share.
type server struct {
	flags *serverFlags
	log   *slog.Logger
	// onReady is called once the pool takes this server's admin token.
	onReady func(address)
	// ready, if set, keeps /readyz at 503 for as long as it returns an error.
	ready func() error

	// reloading keeps an older reading from coming into force after a newer.
	reloading sync.Mutex

	pool    atomic.Pointer[events.PoolConfig]
	broker  *broker.Broker
	journal *store.Store
	replica *replica.Replica
	bus     *bus.Client
	figures *live.Board
	metrics *prometheus.Registry
}

// address is how a client on this machine reaches the server.
type address struct {
	url, token, caFile string
}

// run serves until ctx ends.
func (s *server) run(ctx context.Context) (err error) {
	reloads := hangups(ctx)
	if err := s.flags.complete(s.log); err != nil {
		return err
	}
	if err := s.loadConfig(ctx); ctx.Err() != nil {
		return nil //nolint:nilerr // It was asked to stop.
	} else if err != nil {
		return err
	}
	// Local users must reach the socket. All that is private in it has its own mode.
	if err := os.MkdirAll(s.flags.broker.DataDir, 0o755); err != nil {
		return err
	}
	if s.broker, err = broker.Start(ctx, s.flags.broker); ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	} else if err != nil {
		return err
	}
	defer s.broker.Close()
	var front *front
	if s.flags.runs(gatewayService) {
		if front, err = openFront(s.flags, s.log); err != nil {
			return err
		}
		defer front.close()
	}
	if err = s.open(ctx, front); err == nil {
		err = s.serve(ctx, front, reloads)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// open reads the log, which in a cluster waits for the other servers.
func (s *server) open(ctx context.Context, front *front) (err error) {
	if front != nil {
		defer front.excuse()()
	}
	if s.journal, err = s.broker.Journal(ctx); err != nil {
		return err
	}
	s.bus, s.figures, s.metrics = bus.New(s.broker.Conn()), live.NewBoard(), prometheus.NewRegistry()
	s.bus.ExplainBy(func() bool { return s.journal.Room() == store.NoRoom })
	s.replica, err = replica.Open(ctx, s.journal, s.log)
	return err
}

func (s *server) serve(ctx context.Context, front *front, reloads <-chan struct{}) error {
	group, ctx := errgroup.WithContext(ctx)
	// The gateway stops first, so that the requests that it has taken are answered.
	back, stopBack := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return s.replica.Run(back) })
	if !s.flags.alone() {
		group.Go(func() error { return s.figures.Share(back, s.broker.Conn()) })
	}
	slackenTimers()
	group.Go(func() error { paceCollector(ctx); return nil })
	group.Go(func() error { return s.broker.Watch(ctx) })
	if s.flags.runs(controllerService) {
		group.Go(func() error {
			return reload.Serve(ctx, s.broker.Conn(), s.flags.candidate(), func() error { return s.reloadAndSay(ctx) })
		})
		group.Go(func() error {
			return controller.Run(back, controller.Config{
				Name: s.flags.candidate(), Journal: s.journal, Replica: s.replica, Bus: s.bus, Figures: s.figures,
				Pool: func() events.PoolConfig { return *s.pool.Load() }, Metrics: s.metrics, Logger: s.log,
			})
		})
	}
	if s.flags.runs(dedicatedService) {
		group.Go(func() error {
			return dedicated.Run(ctx, dedicated.Config{Name: s.flags.candidate(), Journal: s.journal, Replica: s.replica, Bus: s.bus, Logger: s.log})
		})
	}
	group.Go(func() error {
		defer stopBack()
		if front != nil {
			return s.serveAPI(ctx, front)
		}
		<-ctx.Done()
		return nil
	})
	group.Go(func() error { s.reloadOn(ctx, reloads); return nil })
	return group.Wait()
}

func (s *server) serveAPI(ctx context.Context, front *front) error {
	if err := front.token.renewUnlessValid(s.replica); err != nil {
		return err
	}
	var signedIn atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if front.token.register(ctx, s.bus, s.replica) {
			signedIn.Store(true)
			s.log.Info("serving", "url", front.url, "data", s.flags.broker.DataDir)
			s.onReady(address{front.url, front.token.secret, front.caFile})
		}
		return nil
	})
	group.Go(func() error {
		return gateway.Run(ctx, gateway.Config{
			TCP: front.tcp, URL: front.url, Alone: s.flags.alone(), TLS: front.tls, Socket: front.socket, DataDir: s.flags.broker.DataDir,
			Journal: s.journal, NATS: s.broker.Conn(), Replica: s.replica, Bus: s.bus, Figures: s.figures, Metrics: s.metrics, Logger: s.log,
			Ready: func() error {
				if !signedIn.Load() {
					return errors.New("the pool has no controller yet")
				}
				if err := s.broker.CaughtUp(); err != nil {
					return err
				}
				if s.ready != nil {
					return s.ready()
				}
				return nil
			},
		})
	})
	return group.Wait()
}

func (s *server) loadConfig(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patient.Reading)
	defer cancel()
	pool, err := config.Patiently(ctx, s.readConfig)
	if err == nil {
		s.pool.Store(pool)
	}
	return err
}

func (s *server) readConfig() (*events.PoolConfig, error) {
	loaded, err := config.Load(s.flags.configFile, config.Options{})
	if err != nil {
		return nil, err
	}
	pool, err := loaded.Pool()
	if err == nil {
		err = checkGuards(loaded)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range loaded.Warnings() {
		s.log.Warn(warning)
	}
	return &pool, nil
}

func (s *server) reloadOn(ctx context.Context, reloads <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-reloads:
		}
		_ = s.reloadAndSay(ctx) // A signal has nobody to answer.
	}
}

func (s *server) reloadAndSay(ctx context.Context) error {
	err := s.reload(ctx)
	if err != nil {
		s.log.Error("the old configuration stays in force", "error", err)
	} else {
		s.log.Info("read the configuration again")
	}
	return err
}

func (s *server) reload(ctx context.Context) error {
	if !s.flags.runs(controllerService) {
		return errors.New("only a server that runs the controller sets the pool's configuration")
	}
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if err := s.loadConfig(ctx); err != nil {
		return err
	}
	if _, err := s.bus.Do(ctx, &rules.Command{By: rules.Server(), Configure: s.pool.Load()}); err != nil {
		return fmt.Errorf("tell the controller: %w", err)
	}
	return nil
}
