package condor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/roost-sched/roost/api"
)

// explain is -analyze: the pool's own reason for each job.
func (q *queue) explain(ctx context.Context) error {
	q.poolBanner()
	explained := 0
	for a, err := range q.live(ctx, &q.selection) {
		if err != nil {
			return err
		}
		why, err := q.client.Why(ctx, a.jobID())
		if err != nil {
			return err
		}
		q.printAnalysis(a, &why)
		explained++
	}
	if explained == 0 && len(q.targets) > 0 {
		return errors.New("no such job is in the queue; condor_history has the finished ones")
	}
	return nil
}

func (q *queue) printAnalysis(a *ad, why *api.Why) {
	id := fmt.Sprintf("%03d.%03d", why.Job.Cluster, why.Job.Proc)
	if q.betterAnalyze && a.status() == idle {
		q.sayf("The Requirements expression for job %s is", id)
		fmt.Fprintf(q.out, "\n    %s\n", term{label: "Requirements"}.raw(a))
	}
	q.sayf("")
	q.sayf("%s:  %s", id, why.Summary)
	if a.status() == held {
		q.sayf("")
		q.sayf("Hold reason: %s", a.text("HoldReason"))
	}
	if q.betterAnalyze {
		for _, detail := range why.Details {
			q.sayf("    %s", detail)
		}
		if !why.ExpectedStart.IsZero() {
			q.sayf("    Expected to start at about %s.", why.ExpectedStart.Local().Format(time.DateTime))
		}
	}
	if why.Suggestion != "" {
		q.sayf("    %s", why.Suggestion)
	}
	q.sayf("")
}
