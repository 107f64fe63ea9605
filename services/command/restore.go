package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/log/broker"
)

// restoredSubject is where the node that loads a backup tells the others that it is done.
const restoredSubject = "roost.restored"

type restoreFlags struct {
	storeFlags
	name            string
	receive, asJSON bool
}

func newRestoreCommand() *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty data directory, cluster or NATS",
		Long: "Load a backup into an empty data directory, cluster or NATS, before any server runs on it.\n" +
			"On three servers, give each its cluster flags, one of them FILE, and the other two --receive.",
		Example: "  roost restore roost.tar.gz --data /var/lib/roost",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.receive != (len(args) == 0) || f.receive && f.broker.ClusterListen == "" {
				return errors.New("give the backup's FILE, or --receive and the cluster flags on a cluster's other two servers")
			}
			config, err := f.config(f.name, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			if err != nil {
				return err
			}
			var end journal.Position
			if f.receive {
				end, err = receiveBackup(cmd.Context(), &config)
			} else {
				end, err = restoreBackup(cmd.Context(), &config, args[0])
			}
			if err != nil {
				return err
			}
			return printLogEnd(cmd.OutOrStdout(), "restored", end, f.asJSON)
		},
	}
	f.register(cmd.Flags())
	machine, _ := os.Hostname() // Without it, a cluster asks for --name.
	cmd.Flags().StringVar(&f.name, "name", machine, "this server's `NAME` in its cluster")
	cmd.Flags().BoolVar(&f.receive, "receive", false, "take a copy of the backup that another server of the cluster restores")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func restoreBackup(ctx context.Context, config *broker.Config, path string) (end journal.Position, err error) {
	file, err := os.Open(path)
	if err != nil {
		return end, err
	}
	defer file.Close()
	b, err := broker.Start(ctx, *config)
	if err != nil {
		return end, err
	}
	defer b.Close()
	j, err := b.Journal(ctx)
	if err != nil {
		return end, err
	}
	if end, err = j.Restore(ctx, file); err != nil {
		return end, fmt.Errorf("%s: %w", path, err)
	}
	if config.ClusterListen == "" {
		return end, nil
	}
	return end, announceRestored(b.Conn(), end)
}

func announceRestored(nc *nats.Conn, end journal.Position) error {
	text, err := json.Marshal(end)
	// Each receiver answers once and leaves.
	for receivers := 2; err == nil && receivers > 0; receivers-- {
		_, err = nc.Request(restoredSubject, text, 10*time.Second)
	}
	if err != nil {
		return fmt.Errorf("the backup is restored, but a server with --receive did not hear so, and can be stopped: %w", err)
	}
	return nil
}

func receiveBackup(ctx context.Context, config *broker.Config) (end journal.Position, err error) {
	b, err := broker.Start(ctx, *config)
	if err != nil {
		return end, err
	}
	defer b.Close()
	restored, err := b.Conn().QueueSubscribeSync(restoredSubject, "receivers")
	if err == nil {
		err = restored.AutoUnsubscribe(1)
	}
	if err != nil {
		return end, err
	}
	config.Log.Info("waiting for another server to restore its backup")
	msg, err := restored.NextMsgWithContext(ctx)
	if err != nil {
		return end, err
	}
	return end, errors.Join(json.Unmarshal(msg.Data, &end), msg.Respond(nil), b.Conn().Flush())
}
