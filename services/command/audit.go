package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/sdk"
	"github.com/roost-sched/roost/services/internal/audit"
)

// poolFlags find a running pool.
type poolFlags struct{ config sdk.Config }

func (f *poolFlags) register(cmd *cobra.Command) {
	cmd.Flags().Func("server", "the pool's `URL[,URL…]` (default $ROOST_URL, or the pool on this machine)", transport.URLsFlag(&f.config.URLs))
	cmd.Flags().StringVar(&f.config.Token, "token", "", "the `TOKEN` to sign in with (default $ROOST_TOKEN)")
}

// download passes what one of the client's calls opens to read.
func (f *poolFlags) download(cmd *cobra.Command, open func(*sdk.Client, context.Context) (io.ReadCloser, error), read func(io.Reader) error) error {
	config, err := f.config.WithEnv()
	if err != nil {
		return err
	}
	config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	client, err := sdk.New(config)
	if err != nil {
		return err
	}
	defer client.Close()
	body, err := open(client, cmd.Context())
	if err != nil {
		return err
	}
	defer body.Close()
	return read(body)
}

// logFlags name a log: that of a running pool, or an export.
type logFlags struct {
	poolFlags
	file string
}

func (f *logFlags) register(cmd *cobra.Command) {
	f.poolFlags.register(cmd)
	cmd.Flags().StringVar(&f.file, "file", "", "read the export in `FILE`, or - for standard input, and no pool")
	cmd.MarkFlagsMutuallyExclusive("file", "server")
}

// log reads a live pool through an export too, so that the server is not its own judge.
func (f *logFlags) log(cmd *cobra.Command) audit.Log {
	return func(each func(*journal.Commit) error) error {
		read := func(r io.Reader) error { return journal.ReadExport(r, each) }
		switch {
		case !cmd.Flags().Changed("file"):
			return f.download(cmd, (*sdk.Client).Export, read)
		case f.file == "-":
			return read(cmd.InOrStdin())
		}
		file, err := os.Open(f.file)
		if err != nil {
			return fmt.Errorf("--file: %w", err)
		}
		defer file.Close()
		return read(file)
	}
}

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Export, verify and add up the pool's log", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newExportCommand(), newVerifyCommand(), newUsageCommand())
	return cmd
}

func newExportCommand() *cobra.Command {
	var pool poolFlags
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print the log as NDJSON, with its hash chain and without secrets",
		Example: "  roost audit export > pool.ndjson",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return pool.download(cmd, (*sdk.Client).Export, func(r io.Reader) error {
				return journal.ReadExport(io.TeeReader(r, cmd.OutOrStdout()), func(*journal.Commit) error { return nil })
			})
		},
	}
	pool.register(cmd)
	cmd.Flags().Bool("json", true, "an export is always JSON")
	return cmd
}

func newVerifyCommand() *cobra.Command {
	var (
		source logFlags
		head   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "verify",
		Short:   "Check the log's hash chain, and that the pool kept its invariants",
		Example: "  roost audit verify\n  roost audit verify --file pool.ndjson --head \"$(cat last-head)\"",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			noted := strings.ToLower(strings.TrimSpace(head))
			if cmd.Flags().Changed("head") && !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(noted) {
				return fmt.Errorf("--head: %.80q is not a head: give the 64 hex digits that roost audit verify printed", head)
			}
			verdict, err := audit.Verify(source.log(cmd), events.Digest(noted))
			if err != nil {
				return err
			}
			return errors.Join(printVerdict(cmd.OutOrStdout(), &verdict, asJSON), verdictError(&verdict))
		},
	}
	source.register(cmd)
	cmd.Flags().StringVar(&head, "head", "", "also check that the log once had this `HASH` as its head")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printVerdict(out io.Writer, v *audit.Verdict, asJSON bool) (err error) {
	switch {
	case asJSON:
		err = configEncoder(out).Encode(v)
	case v.OK:
		text := fmt.Sprintf("ok: %d events; the chain is whole and the invariants hold\n", v.Events)
		if v.NotedAt > 0 {
			text += fmt.Sprintf("nothing has changed up to event %d, where the log had the head that you gave\n", v.NotedAt)
		}
		_, err = fmt.Fprintf(out, "%shead %s\n", text, v.Head)
	}
	return err
}

func verdictError(v *audit.Verdict) error {
	if v.OK {
		return nil
	}
	return fmt.Errorf("the log fails at event %d: %s", v.Seq, table.Clean(v.Problem))
}
