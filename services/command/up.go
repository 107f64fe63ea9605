package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/sdk"
	"github.com/roost-sched/roost/services/agent"
)

// ReadBatch reads the files that "roost up" is given, before there is a pool.
type ReadBatch func(files []string, stderr io.Writer) (RunBatch, error)

// RunBatch queues those files and shows their progress. It reports whether every job succeeded.
type RunBatch = func(ctx context.Context, client *sdk.Client, stdout, stderr io.Writer) (bool, error)

// up is a whole pool in one process.
type up struct {
	serverFlags
	host           hostFlags
	readBatch      ReadBatch
	exitWhenDone   bool
	stdout, stderr io.Writer
}

func newUpCommand(readBatch ReadBatch) *cobra.Command {
	u := up{readBatch: readBatch}
	cmd := &cobra.Command{
		Use:   "up [FILE.sub | FILE.dag]…",
		Short: "Run a whole pool on this machine, and submit files to it",
		Long: "Run a server and an agent in one process, submit the files and show their progress.\n" +
			"Without --config, a FILE.config beside the first FILE.sub is the configuration.",
		Example: "  roost up docs/examples/tour.sub",
		RunE: func(cmd *cobra.Command, files []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
			defer stop()
			u.stdout, u.stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			return u.run(ctx, files)
		},
	}
	u.withAgent = true
	u.register(cmd.Flags())
	u.host.register(cmd.Flags())
	cmd.Flags().BoolVar(&u.exitWhenDone, "exit-when-done", false, "stop when the files' jobs have ended, with status 0 if all succeeded")
	return cmd
}

func (u *up) run(ctx context.Context, files []string) error {
	batch, err := u.read(files)
	if err != nil {
		return err
	}
	host, err := u.host.config(u.name, u.configFile)
	if err != nil {
		return err
	}
	// Progress is for people to read, so the log has only what is wrong.
	log := slog.New(slog.NewTextHandler(u.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	addresses, joined := make(chan address, 1), make(chan struct{})
	host.AllowRoot, host.Logger, host.Reload, host.Joined = true, log, hangups(ctx), func() { close(joined) }
	s := &server{flags: &u.serverFlags, log: log, onReady: func(a address) { addresses <- a }, ready: func() error {
		select {
		case <-joined:
			return nil
		default:
			return errors.New("this machine's agent has not joined yet")
		}
	}}

	group, ctx := errgroup.WithContext(ctx)
	// The server outlasts the agent, which has its jobs' ends to report.
	serving, stopServer := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return s.run(serving) })
	group.Go(func() error {
		defer stopServer()
		select {
		case at := <-addresses:
			return u.work(ctx, at, host, joined, batch)
		case <-ctx.Done():
			return nil
		}
	})
	return group.Wait()
}

// read checks the files before there is a pool.
func (u *up) read(files []string) (RunBatch, error) {
	switch {
	case u.exitWhenDone && len(files) == 0:
		return nil, errors.New("--exit-when-done needs a submit file")
	case !u.runs(gatewayService):
		return nil, errors.New("--services: roost up needs the gateway")
	}
	if len(files) > 0 && !u.set.Changed("config") {
		beside := strings.TrimSuffix(files[0], filepath.Ext(files[0])) + ".config"
		if _, err := os.Stat(beside); err == nil {
			u.configFile = beside
		}
	}
	return u.readBatch(files, u.stderr)
}

// work runs the agent, and the files' jobs on it.
func (u *up) work(ctx context.Context, at address, host agent.Config, joined <-chan struct{}, batch RunBatch) error {
	host.Servers, host.Token, host.CAFile = []string{at.url}, at.token, at.caFile
	host.AllowCleartext = u.store.allowCleartext
	host.DataDir = filepath.Join(u.broker.DataDir, "agent")
	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return agent.Run(running, host) })
	group.Go(func() error {
		select {
		case <-joined:
		case <-running.Done():
			return u.interrupted(ctx)
		}
		err := u.show(running, at, batch)
		if running.Err() != nil {
			return u.interrupted(ctx)
		}
		if u.exitWhenDone {
			stop()
		}
		return err
	})
	return group.Wait()
}

// interrupted is the result of a pool that stops before its jobs have ended.
func (u *up) interrupted(ctx context.Context) error {
	if u.exitWhenDone && ctx.Err() != nil {
		return errors.New("stopped before the jobs had ended; they stay in the queue")
	}
	return nil
}

func (u *up) show(ctx context.Context, at address, batch RunBatch) error {
	client, err := sdk.New(sdk.Config{URLs: []string{at.url}, Token: at.token, CAFile: at.caFile, AllowCleartext: u.store.allowCleartext})
	if err != nil {
		return err
	}
	defer client.Close()
	fmt.Fprintf(u.stdout, "Roost is up at %s, with its data in %s\n", at.url, u.broker.DataDir)
	if u.configFile != "" {
		fmt.Fprintf(u.stdout, "Configuration: %s\n", u.configFile)
	}
	if !u.exitWhenDone {
		link, err := client.DashboardLink(ctx)
		if err != nil {
			return fmt.Errorf("making the dashboard's link: %w", err)
		}
		fmt.Fprintf(u.stdout, "Dashboard: %s\n", link)
	}
	succeeded, err := batch(ctx, client, u.stdout, u.stderr)
	switch {
	case err != nil:
		return err
	case !u.exitWhenDone:
		fmt.Fprintln(u.stdout, "The pool is running: use it from another terminal, and stop it with Ctrl-C.")
	case !succeeded:
		return errors.New("not every job succeeded")
	}
	return nil
}
