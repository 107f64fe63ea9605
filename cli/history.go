package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

type historyCommand struct {
	jobFilter
	all   bool
	limit uint
}

func newHistoryCommand() *cobra.Command {
	c := new(historyCommand)
	cmd := withAt(poolCommand(&cobra.Command{
		Use:   "history [ID]",
		Short: "List finished jobs, or tell one job's story",
		Long:  "List finished jobs, newest first. With one job's id, tell its story: each wait,\nattempt and host, and who did what.",
		Example: `  roost history --owner alice --constraint 'ExitCode != 0'
  roost history 12.0`,
		Args: takes(0, 1),
	}, c.run))
	c.addFlags(cmd, "completed, removed")
	cmd.Flags().BoolVarP(&c.all, "all", "a", false, "print every row, however many")
	cmd.Flags().UintVarP(&c.limit, "limit", "n", 0, fmt.Sprintf("print at most `N` jobs (default %d, or all with --json)", screenful))
	cmd.MarkFlagsMutuallyExclusive("all", "limit")
	return cmd
}

func (c *historyCommand) run(ctx context.Context, s *session, args []string) error {
	if err := c.read(args, events.Completed, events.Removed); err != nil {
		return err
	}
	if filtered := c.Owner != "" || len(c.states) > 0 || c.Constraint != ""; len(args) == 1 && !filtered {
		target := c.targets[0]
		if !target.Whole {
			return tellStory(ctx, s, target.JobID())
		}
		cluster, err := s.client.Cluster(ctx, target.Cluster)
		if err != nil {
			return err
		} else if cluster.Total == 1 && !s.json {
			return tellStory(ctx, s, target.JobID())
		}
	}
	return c.list(ctx, s)
}

func (c *historyCommand) list(ctx context.Context, s *session) error {
	c.NewestFirst = true
	limit := screenful
	if c.limit > 0 {
		limit = int(min(c.limit, unlimited))
	} else if c.all || s.json {
		limit = unlimited
	}
	var more bool
	err := listing[api.Job]{
		header: []string{"ID", "OWNER", "FINISHED", "TIME", "RESULT", "HOSTS", "NAME"},
		row: func(job api.Job) []any {
			ran := ""
			if !job.StartedAt.IsZero() {
				ran = span(runTime(&job))
			}
			return []any{job.ID, job.Owner, moment(job.FinishedAt), ran, result(&job), hostList(job.Hosts), jobName(&job)}
		},
		none: "No finished jobs.",
	}.print(s, first(c.jobs(ctx, s), limit, &more))
	if more && c.limit == 0 {
		s.notef("These are the newest %d; --limit N or --all lists more.", limit)
	}
	return err
}

// runTime is how long a finished job's last attempt took.
func runTime(job *api.Job) time.Duration {
	if job.StartedAt.IsZero() {
		return 0
	}
	return job.FinishedAt.Sub(job.StartedAt)
}

// result is a job's end, short enough for a table.
func result(job *api.Job) string {
	var removed string
	if job.State == events.Removed {
		removed = ", removed"
	}
	switch exit := exitOf(job); {
	case job.State != events.Completed && exit.Succeeded():
		return string(job.State)
	case exit.Signal != 0:
		return fmt.Sprintf("signal %d%s", exit.Signal, removed)
	default:
		return fmt.Sprintf("exit %d%s", exit.Code, removed)
	}
}
