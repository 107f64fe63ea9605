package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
)

type whyCommand struct{ jobFilter }

func newWhyCommand() *cobra.Command {
	c := new(whyCommand)
	cmd := withAt(poolCommand(&cobra.Command{
		Use:   "why ID",
		Short: "Explain why a job is waiting",
		Long:  "Explain why a job is waiting, and what would let it run. Of several jobs, it\nexplains the first that waits.\n" + idsHelp,
		Example: `  roost why 12.0
  roost why 12 --state held
  roost why 12.0 --at "last tuesday 14:05"`,
		Args: takes(0, 1),
	}, c.run))
	c.addConditions(cmd, allStates)
	return cmd
}

func (c *whyCommand) job(ctx context.Context, s *session, args []string) (id events.JobID, _ error) {
	targets, err := c.selected(ctx, s, args, events.Idle, events.Held)
	if err != nil {
		return id, err
	} else if len(targets) == 0 {
		return id, errors.New("no such job is waiting")
	}
	if !targets[0].Single() && !c.hasConditions() {
		for job, err := range c.jobs(ctx, s) {
			return job.ID, err
		}
	}
	return targets[0].JobID(), nil
}

func (c *whyCommand) run(ctx context.Context, s *session, args []string) error {
	id, err := c.job(ctx, s, args)
	if err != nil {
		return err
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
