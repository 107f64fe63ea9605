package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

type historyCommand struct {
	jobFilter
	all          bool
	limit        uint
	since, until string
}

func newHistoryCommand() *cobra.Command {
	c := new(historyCommand)
	cmd := withAt(poolCommand(&cobra.Command{
		Use:   "history [ID…]",
		Short: "List finished jobs, or tell one job's story",
		Long:  "List finished jobs, newest first. With one job's id, tell its story: each wait,\nattempt and host, and who did what.",
		Example: `  roost history --owner alice --state failed --since yesterday
  roost history 12.0`,
	}, c.run))
	c.addFlags(cmd, endStates)
	cmd.Flags().StringVar(&c.since, "since", "", "only jobs that finished at or after this `TIME`, such as \"7d ago\"")
	cmd.Flags().StringVar(&c.until, "until", "", "only jobs that finished before this `TIME`")
	cmd.Flags().BoolVarP(&c.all, "all", "a", false, "print every row, however many")
	cmd.Flags().UintVarP(&c.limit, "limit", "n", 0, fmt.Sprintf("print at most `N` jobs (default %d, or all with --json)", screenful))
	cmd.MarkFlagsMutuallyExclusive("all", "limit")
	return cmd
}

func (c *historyCommand) run(ctx context.Context, s *session, args []string) error {
	if err := cmp.Or(c.read(args, events.Completed, events.Removed), c.bound("since", ">=", c.since), c.bound("until", "<", c.until)); err != nil {
		return err
	}
	if len(args) == 1 && c.targets[0].More == 0 && c.Owner == "" && !c.hasConditions() {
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

// bound adds a flag's time to the constraint.
func (c *historyCommand) bound(flag, operator, text string) error {
	at, err := readTime(flag, text)
	if at.IsZero() {
		return err
	}
	if c.Constraint != "" {
		// Parentheses could close what a broken constraint has opened.
		if _, err := classad.Parse(string(c.Constraint)); err != nil {
			return fmt.Errorf("--constraint: %w", err)
		}
		c.Constraint = "(" + c.Constraint + ") && "
	}
	c.Constraint += events.Expression(fmt.Sprintf("EnteredCurrentStatus %s %d", operator, at.Unix()))
	return nil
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
