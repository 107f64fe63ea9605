package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func newWhyCommand() *cobra.Command {
	return withAt(poolCommand(&cobra.Command{
		Use:   "why ID",
		Short: "Explain why a job is waiting",
		Long:  "Explain why a job is waiting, and what would let it run. For a cluster, it\nexplains the first job that waits.",
		Example: `  roost why 12.0
  roost why 12.0 --at "last tuesday 14:05"`,
		Args: takes(1, 1),
	}, runWhy))
}

func runWhy(ctx context.Context, s *session, args []string) error {
	target, err := events.ParseTarget(args[0])
	if err != nil {
		return err
	}
	id := target.JobID()
	if target.Whole {
		waiting := sdk.JobFilter{Cluster: target.Cluster, States: []events.JobState{events.Idle, events.Held}}
		for job, err := range s.client.Jobs(ctx, waiting, s.past()) {
			if err != nil {
				return err
			}
			id = job.ID
			break
		}
	}
	why, err := s.client.Why(ctx, id, s.past())
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(s.stdout, why)
	}
	s.explain(s.stdout, "", why)
	return nil
}
