package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
)

const unlimited = 1 << 30

// takes checks the number of arguments, and shows how the command is written if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; usage: %s", cmd.UseLine())
		case len(args) > most && cmd.HasSubCommands():
			return fmt.Errorf("unknown command %q; see %s --help", args[most], cmd.CommandPath())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func parseTargets(args []string) ([]events.Target, error) {
	targets := make([]events.Target, len(args))
	for i, arg := range args {
		var err error
		if targets[i], err = events.ParseRange(strings.TrimSpace(arg)); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// oneJob reads the id of a job, or of a cluster that has only one.
func (s *session) oneJob(ctx context.Context, arg string) (events.JobID, error) {
	target, err := events.ParseRange(arg)
	if target.More > 0 {
		err = fmt.Errorf("%s is several jobs; name one, such as %s", target, target.JobID())
	}
	if err != nil || !target.Whole {
		return target.JobID(), err
	}
	cluster, err := s.client.Cluster(ctx, target.Cluster)
	if err == nil && cluster.Total > 1 {
		err = fmt.Errorf("cluster %s has %d jobs; name one, such as %s", target, cluster.Total, target.JobID())
	}
	return target.JobID(), err
}
