package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cli/internal/terminal"
	"github.com/roost-sched/roost/sdk"
)

func newShellCommand() *cobra.Command {
	var options sdk.ShellOptions
	var tty bool
	cmd := &cobra.Command{
		Use:   "shell ID [--node N] [-- COMMAND [ARG…]]",
		Short: "Open a shell, or run one command, inside a running job",
		Long: "Open a shell, or run one command, inside a running job: with its account, directory,\n" +
			"environment, limits and container. It exits as that process does, or with 125 if it\n" +
			"cannot get in or the job ends first. The job goes on afterwards.",
		Example:     "  roost shell 12.0\n  roost shell 13.0 --node 2 -- top\n  roost shell 12.0 -- tar c results | tar x",
		Annotations: map[string]string{rawOutput: "true"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
				return errors.New("the command goes after --, as in: roost shell 12.0 -- ls -l")
			}
			return takes(1, unlimited)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Node, "node", 0, "the node `N` of a parallel job")
	flags.BoolVar(&options.Wait, "wait", false, "wait until the job runs")
	flags.BoolVarP(&tty, "tty", "t", false, "give it a terminal (default: if all three streams here are terminals)")
	return poolCommand(cmd, func(ctx context.Context, s *session, args []string) error {
		id, err := s.oneJob(ctx, args[0])
		if err != nil {
			return s.notRun(err)
		}
		local := terminal.Local{Stdin: os.Stdin, Stdout: s.stdout, Stderr: s.stderr}
		options.Command = args[1:]
		status, err := local.Shell(ctx, s.client, id, options, tty || !flags.Changed("tty") && local.Attended())
		if status != 0 {
			return &exitError{code: status}
		}
		return s.notRun(err)
	})
}

// notRun gives a failure of the command's own a status that the process in the job is unlikely to have.
func (s *session) notRun(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitNotRun, s.failure(err).Error()}
}
