package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cli/internal/condor"
	"github.com/roost-sched/roost/internal/chirp"
)

// RunCondor acts as one of HTCondor's commands, if the program was called by such
// a name, and returns its exit status. Setting reads a config file for condor_config_val.
func RunCondor(ctx context.Context, args []string, setting func(file, name string) (string, bool, error)) (status int, ran bool) {
	name := filepath.Base(args[0])
	if name == chirp.ProgramName {
		return chirp.Run(args[1:], os.Stdout, os.Stderr), true
	}
	if !slices.Contains(condor.Names(), name) {
		return 0, false
	}
	return condor.Run(ctx, name, args[1:], condor.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Setting: setting, Attend: attendFor}), true
}

func newCondorCommand() *cobra.Command {
	var force, asJSON bool
	install := &cobra.Command{
		Use:     "install DIR",
		Short:   "Make the condor_* links in a directory",
		Long:    "Make links to this program, named condor_submit, condor_q and so on. Called by\nsuch a name, it acts as that command of HTCondor.",
		Example: "  roost condor install ~/bin",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			links, err := installLinks(args[0], force)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string][]string{"links": links})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s in %s.\n", count(len(links), "link"), args[0])
			return err
		},
	}
	install.Flags().BoolVar(&force, "force", false, "replace files that have those names")
	install.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd := &cobra.Command{Use: "condor", Short: "Stand in for HTCondor's commands", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(install)
	return cmd
}

// installLinks changes nothing unless it may make every link.
func installLinks(dir string, force bool) (links []string, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, name := range append(condor.Names(), chirp.ProgramName) {
		link := filepath.Join(dir, name)
		target, _ := os.Readlink(link)
		if _, err := os.Lstat(link); err == nil && !force && filepath.Base(target) != filepath.Base(program) {
			return nil, fmt.Errorf("%s is there already, and is not Roost's; --force replaces it", link)
		}
		links = append(links, link)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, link := range links {
		if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.Symlink(program, link); err != nil {
			return nil, err
		}
	}
	return links, nil
}
