package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

type logsCommand struct {
	sdk.OutputOptions
	jobFilter
}

func newLogsCommand() *cobra.Command {
	c := new(logsCommand)
	cmd := poolCommand(&cobra.Command{
		Use:     "logs ID…",
		Short:   "Print what a job has printed",
		Long:    "Print what a job has printed. Of several jobs, each one's output follows a line that names it.\n" + idsHelp,
		Example: "  roost logs -f 12.0\n  roost logs --stderr 12 --state failed\n  roost logs --stderr --node 3 13.0",
	}, c.run)
	c.addConditions(cmd, allStates)
	flags := cmd.Flags()
	flags.BoolVarP(&c.Follow, "follow", "f", false, "go on until the job has finished")
	flags.BoolVar(&c.Stderr, "stderr", false, "print its standard error in place of its standard output")
	flags.IntVar(&c.Node, "node", 0, "the node `N` of a parallel job")
	flags.IntVar(&c.Attempt, "attempt", 0, "only attempt `N` of a job that ran more than once (default the latest)")
	return cmd
}

func (c *logsCommand) run(ctx context.Context, s *session, args []string) error {
	if c.Follow && s.json {
		return errors.New("--json prints the output whole, so it cannot --follow")
	}
	targets, err := c.selected(ctx, s, args)
	if err != nil {
		return err
	}
	if len(args) == 1 && !c.hasConditions() && targets[0].More == 0 {
		id, err := s.oneJob(ctx, args[0])
		if err != nil {
			return err
		}
		job, err := s.client.Job(ctx, id)
		if err != nil {
			return err
		}
		return c.print(ctx, s, &job)
	}
	return c.printEach(ctx, s, targets)
}

// printEach goes on past a job whose output cannot be read, and fails at the end.
func (c *logsCommand) printEach(ctx context.Context, s *session, targets targetList) (failure error) {
	printed := 0
	for _, target := range targets {
		for job, err := range s.client.Jobs(ctx, sdk.JobFilter{Job: target}) {
			if err != nil {
				return err
			}
			if printed++; printed > 1 && !s.json {
				s.sayf("")
			}
			if !s.json {
				s.sayf("==> %s <==", withNode(job.ID.String(), job.Node))
			}
			if err := c.print(ctx, s, &job); ctx.Err() != nil {
				return err
			} else if err != nil {
				s.notef("%v", err)
				failure = &exitError{code: 1}
			}
		}
	}
	if printed == 0 && c.hasConditions() {
		return errNoneSelected
	} else if printed == 0 {
		return errors.New("there is no such job")
	}
	return failure
}

func (c *logsCommand) print(ctx context.Context, s *session, job *api.Job) (err error) {
	id := job.ID
	if c.Attempt > job.Attempts && (!c.Follow || job.State.Finished()) {
		return fmt.Errorf("--attempt %d: %s has had %d", c.Attempt, id, job.Attempts)
	}
	if job.Attempts == 0 || job.State == events.Held {
		s.notef("%s", because(id.String()+" is "+string(job.State)+notStarted(job.Attempts), job.HoldReason))
	}
	if !s.json {
		_, err = s.client.Output(ctx, id, s.stdout, c.OutputOptions)
		return err
	}
	var text strings.Builder
	if _, err = s.client.Output(ctx, id, &text, c.OutputOptions); err != nil {
		return err
	}
	return printJSON(s.stdout, struct {
		Job  events.JobID `json:"job"`
		Text string       `json:"text"`
	}{id, text.String()})
}

func notStarted(attempts int) string {
	if attempts == 0 {
		return " and has not started"
	}
	return ""
}
