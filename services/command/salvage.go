package command

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/services/internal/log/broker"
)

func newSalvageCommand() *cobra.Command {
	var f storeFlags
	var alone bool
	cmd := &cobra.Command{
		Use:   "salvage",
		Short: "Keep what is sound of a server's damaged data",
		Long: "Make a damaged data directory fit to start from, and say what is lost.\n" +
			"The log is kept up to its first damage, and so is each file that is whole.\n" +
			"Whatever is changed or removed is first put in a directory beside them.\n\n" +
			"One of three servers needs none of this: it mends itself from the other two.\n" +
			"If two are lost, --alone makes the third a server on its own, which may lack\n" +
			"the last commits. Start it without its cluster flags, and take a backup.",
		Example: "  roost salvage --data /var/lib/roost",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := f.config("", slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			if err != nil {
				return err
			}
			done, err := broker.Salvage(cmd.Context(), config.DataDir, alone, config.Log)
			if err != nil {
				return err
			}
			return printSalvaged(cmd.OutOrStdout(), &done)
		},
	}
	cmd.Flags().StringVar(&f.broker.DataDir, "data", "", "the server's data `DIR` (default: $ROOST_DATA, or ~/.local/state/roost)")
	cmd.Flags().BoolVar(&alone, "alone", false, "take one of three servers out of its cluster, for good")
	return cmd
}

func printSalvaged(out io.Writer, done *broker.Salvaged) error {
	if done.Aside == "" {
		return printLogEnd(out, "nothing is damaged:", done.End, false)
	}
	if done.Commits > 0 {
		fmt.Fprintf(out, "lost: all after event %d, at least %d commits. Jobs submitted since are gone, and tokens revoked since work again.\n"+
			"Stop the agents before you start the server, as after a restore.\n", done.End.Seq, done.Commits)
	}
	for _, name := range done.Files {
		fmt.Fprintln(out, "lost: the stored file", name)
	}
	if done.UnnamedFiles {
		fmt.Fprintln(out, "lost: perhaps stored files whose names were in the damaged bytes")
	}
	fmt.Fprintln(out, "the originals are in", done.Aside)
	return printLogEnd(out, "salvaged", done.End, false)
}
