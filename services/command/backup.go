package command

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/sdk"
)

func newBackupCommand() *cobra.Command {
	var pool poolFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy a running pool's log and files into one file",
		Long:    "Copy a running pool's log and files into FILE, or to standard output for -.\nA backup has every job's environment, so it takes an admin's token.",
		Example: "  roost backup /backups/roost-$(date +%F).tar.gz",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var end journal.Position
			copyTo := func(w io.Writer) error {
				return pool.download(cmd, (*sdk.Client).Backup, func(r io.Reader) error {
					return journal.ReadBackup(io.TeeReader(r, w), func(c *journal.Commit) error { end = c.End; return nil })
				})
			}
			var err error
			report := cmd.OutOrStdout()
			if args[0] == "-" {
				report, err = cmd.ErrOrStderr(), copyTo(report)
			} else {
				err = writeWhole(args[0], copyTo)
			}
			if err != nil {
				return err
			}
			return printLogEnd(report, "backed up", end, asJSON)
		},
	}
	pool.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// writeWhole gives path the content only once all of it is on the disk, so a
// backup that fails leaves the last one as it was.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, or use - for standard output", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // The error that matters is the one that led here.
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func printLogEnd(out io.Writer, done string, end journal.Position, asJSON bool) error {
	if asJSON {
		return configEncoder(out).Encode(struct {
			Events events.Seq    `json:"events"`
			Head   events.Digest `json:"head"`
		}{end.Seq, end.Hash})
	}
	_, err := fmt.Fprintf(out, "%s %d events\nhead %s\n", done, end.Seq, end.Hash)
	return err
}
