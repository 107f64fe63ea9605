// Roost is a batch scheduler for serial and MPI jobs. This program is its
// server, its agent and its command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/cli"
	"github.com/roost-sched/roost/services/agent"
	"github.com/roost-sched/roost/services/command"
)

func main() {
	agent.Subprocess()
	if status, ran := cli.RunCondor(context.Background(), os.Args, command.Setting); ran {
		os.Exit(status)
	}
	root := &cobra.Command{
		Use:           "roost",
		Short:         "A batch scheduler for serial and MPI jobs",
		Version:       command.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Jobs and the pool:", cli.Commands())
	addGroup(root, "Running a pool:", command.Commands(cli.ReadBatch))
	refuseUnknownHelp(root)
	os.Exit(exitCode(root.ExecuteContext(context.Background())))
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

// refuseUnknownHelp makes "roost help NAME" fail as "roost NAME" would.
func refuseUnknownHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error {
			topic, rest, err := root.Find(args)
			if err == nil && len(rest) > 0 && topic.HasSubCommands() {
				return cobra.NoArgs(topic, rest)
			}
			return err
		}
	}
}

// exitCode prints an error, unless it has nothing to say but its code.
func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if text := err.Error(); text != "" {
		fmt.Fprintln(os.Stderr, "roost:", text)
	}
	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) {
		return coded.ExitCode()
	}
	return 1
}
