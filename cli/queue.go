package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

type queueCommand struct {
	jobFilter
	all, byCluster bool
}

func newQueueCommand() *cobra.Command {
	c := new(queueCommand)
	cmd := withAt(poolCommand(&cobra.Command{
		Use:     "queue [ID…]",
		Aliases: []string{"q"},
		Short:   "List the jobs that have not finished",
		Long:    "List the jobs that have not finished. Beyond a screenful, each row is a cluster.",
		Example: `  roost queue --owner alice --state held
  roost queue --at "2h ago"`,
	}, c.run))
	c.addFlags(cmd, queuedStates)
	cmd.Flags().BoolVarP(&c.all, "all", "a", false, "print every row, however many")
	cmd.Flags().BoolVar(&c.byCluster, "clusters", false, "a row for each cluster")
	return cmd
}

func (c *queueCommand) run(ctx context.Context, s *session, args []string) error {
	if err := c.read(args, inQueue()...); err != nil {
		return err
	}
	wholeClusters := !c.hasConditions() && !slices.ContainsFunc(c.targets, func(t events.Target) bool { return !t.Whole })
	if c.byCluster && !wholeClusters {
		return errors.New("--clusters counts whole clusters, so it takes no --state, --constraint or job id")
	} else if c.byCluster {
		return c.printClusters(ctx, s)
	}
	now, err := s.now(ctx)
	if err != nil {
		return err
	}
	if c.all || s.json {
		return queueListing(now).print(s, c.jobs(ctx, s))
	}
	var more bool
	jobs, err := sdk.Collect(first(c.jobs(ctx, s), screenful, &more))
	if err != nil {
		return err
	}
	if more && wholeClusters && len(c.targets) == 0 {
		defer s.notef("`roost queue ID` lists a cluster's jobs, and --all every job.")
		return c.printClusters(ctx, s)
	} else if more {
		defer s.notef("These are the first %d jobs; --all lists the rest.", screenful)
	}
	return queueListing(now).print(s, each(jobs))
}

func queueListing(now time.Time) listing[api.Job] {
	return listing[api.Job]{
		header: []string{"ID", "OWNER", "STATE", "TIME", "CPUS", "MEMORY", "NAME", "DETAIL"},
		row: func(job api.Job) []any {
			elapsed, detail := now.Sub(job.SubmittedAt), table.Shorten(job.HoldReason, reasonWidth)
			switch job.State {
			case events.Running, events.Suspended:
				elapsed, detail = now.Sub(job.StartedAt), "on "+hostList(job.Hosts)+liveUsage(&job)
				if job.AwaitsOutputs() {
					detail = "has exited, and waits for its outputs"
				}
			case events.Completed, events.Removed:
				elapsed, detail = runTime(&job), result(&job)
			case events.Idle:
				if job.RetryAt.After(now) {
					detail = fmt.Sprint("keeps failing, and backs off for ", max(job.RetryAt.Sub(now).Round(time.Second), time.Second))
				}
			case events.Held:
			}
			nodes := max(job.MachineCount, 1)
			return []any{
				job.ID, job.Owner, job.State, span(elapsed), nodes * job.RequestCPUs,
				(events.Megabytes(nodes) * job.RequestMemory).Short(), jobName(&job), detail,
			}
		},
		none: "No jobs.",
	}
}

// liveUsage says what a running job has used, once its hosts have measured that.
func liveUsage(job *api.Job) string {
	if job.MeasuredAt.IsZero() {
		return ""
	}
	used := job.Usage
	text := fmt.Sprintf("; used %s of CPU, %s of memory", span((used.UserCPU + used.SystemCPU).Duration()), used.PeakMemory.Short())
	if disk := events.Megabytes(used.PeakDisk >> 10); disk > 0 {
		text += ", " + disk.Short() + " of disk"
	}
	return text
}

func (c *queueCommand) clusters(ctx context.Context, s *session) iter.Seq2[api.Cluster, error] {
	return where(s.client.Clusters(ctx, sdk.ClusterFilter{Owner: c.Owner}, s.past()), func(cluster api.Cluster) bool {
		return len(c.targets) == 0 || slices.Contains(c.targets, cluster.ID.Target())
	})
}

func (c *queueCommand) printClusters(ctx context.Context, s *session) error {
	var sum api.Cluster
	clusters := 0
	shown := where(c.clusters(ctx, s), func(cluster api.Cluster) bool {
		addUp(&sum, cluster)
		clusters++
		return clusters <= screenful || c.all || s.json
	})
	err := listing[api.Cluster]{
		header: []string{"CLUSTER", "OWNER", "SUBMITTED", "TOTAL", "IDLE", "RUNNING", "HELD", "DONE", "FAILED", "NAME"},
		row: func(c api.Cluster) []any {
			return []any{
				c.ID, c.Owner, moment(c.SubmittedAt), c.Total, c.Idle, c.Running, c.Held, c.Completed + c.Removed, c.Failed,
				withNode(table.Shorten(c.BatchName, nameWidth), c.Node),
			}
		},
		none: "No jobs.",
	}.print(s, shown)
	if err != nil || s.json || clusters == 0 {
		return err
	}
	if clusters > screenful && !c.all {
		s.notef("These are the first %d clusters; --clusters --all lists the rest.", screenful)
	}
	s.notef("%s in %s: %s.", count(sum.Total, "job"), count(clusters, "cluster"), standing(sum))
	return nil
}
