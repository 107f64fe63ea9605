package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func newOutcomeCommand() *cobra.Command {
	return poolCommand(&cobra.Command{
		Use:   "outcome ID",
		Short: "Print running, success or failed, for a workflow engine",
		Long: "Print one word for a job, as Snakemake's --cluster-status wants it: running until the job\n" +
			"has ended, and then success or failed. A job that a fault has held is failed, unless it\n" +
			"has a periodic_release. While the pool is out of reach, the word is running.",
		Example:     `  snakemake --cluster "roost run --detach" --cluster-status "roost outcome" --jobs 10`,
		Annotations: map[string]string{rawOutput: "true"},
		Args:        takes(1, 1),
	}, func(ctx context.Context, s *session, args []string) error {
		var job api.Job
		id, err := s.oneJob(ctx, args[0])
		if err == nil {
			job, err = s.client.Job(ctx, id)
		}
		// An error would end the whole workflow, whose jobs outlast a server's restart.
		if errors.Is(err, sdk.ErrUnavailable) {
			s.notef("warning: %v", err)
		} else if err != nil {
			return err
		}
		word := outcomeOf(&job)
		if word == "failed" && job.State == events.Held {
			s.notef("%s is held: %s", id, job.HoldReason)
		}
		s.sayf("%s", word)
		return nil
	})
}

func outcomeOf(job *api.Job) string {
	byPerson := job.HoldCode == events.HoldByUser || job.HoldCode == events.HoldSubmitted
	switch {
	case job.State == events.Completed && job.ExitCode != nil && *job.ExitCode == job.SuccessExitCode:
		return "success"
	case job.State.Finished(), job.State == events.Held && !byPerson && job.PeriodicRelease == "":
		return "failed"
	}
	return "running"
}
