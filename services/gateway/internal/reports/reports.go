// Package reports has the routes that tell users what their jobs asked for and used.
package reports

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// mostQuoted failures get a line of their stderr, and quoteTime is how long the hosts have for all of them.
	mostQuoted = 40
	quoteTime  = 5 * time.Second
)

// Service makes reports from the queue and the history.
type Service struct {
	pool      *pool.Reader
	lastError func(context.Context, events.JobID) string
}

// New returns the service. lastError gives the last line of a job's standard error, or "".
func New(reader *pool.Reader, lastError func(context.Context, events.JobID) string) *Service {
	return &Service{pool: reader, lastError: lastError}
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "GET /v1/jobs/{id}/report", ID: "report-jobs", Summary: "Tell what jobs asked for and used, and how they failed",
			Who: routing.Readers, Waits: true,
		}, s.report),
		routing.Answers(routing.Operation{
			Pattern: "GET /v1/usage", ID: "owner-usage", Summary: "Add up one user's recent jobs", Who: routing.Readers, Waits: true,
		}, s.usage),
	}
}

type reportInput struct {
	Target events.Target `path:"id" doc:"A cluster such as 12, a range such as 12.0-9, or a job. A workflow stands for its nodes' jobs."`
	joblist.Conditions
	pool.AtInput
}

func (s *Service) report(c *routing.Call, in *reportInput) (*api.Report, error) {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return nil, err
	}
	first, err := s.pool.Record(c.Ctx, m, in.Target.JobID())
	if err != nil {
		return nil, err
	}
	selection, workflow := joblist.Selection{Target: in.Target}, first.Spec.Get().RunsWorkflow()
	if workflow {
		selection = joblist.NodesOf(first.Origin)
	}
	jobs := newSurvey(m.Now)
	if err := joblist.Each(c.Ctx, s.pool, m, in.Narrow(selection), jobs.add); err != nil {
		return nil, err
	}
	report := jobs.report()
	report.Of, report.Owner, report.Name, report.Workflow = in.Target, first.Origin.Owner, nameOf(&first), workflow
	// A workflow's nodes have a submit file each, so no one line fits them.
	if !workflow {
		report.Suggestions = jobs.suggest(report)
	}
	if m.Past == nil && c.Caller.ReadsOutputOf(first.ID, report.Owner) == nil {
		s.quote(c.Ctx, report.Failures)
	}
	return report, nil
}

func nameOf(r *projection.Record) string {
	return fmt.Sprintf("%.200s", cmp.Or(r.Origin.BatchName, path.Base(r.Spec.Get().Executable)))
}

func (s *Service) quote(ctx context.Context, failures []api.Failure) {
	const atOnce = 8
	ctx, cancel := context.WithTimeout(ctx, quoteTime)
	defer cancel()
	var readers errgroup.Group
	readers.SetLimit(atOnce)
	for i := range failures[:min(len(failures), mostQuoted)] {
		readers.Go(func() error {
			failures[i].Stderr = s.lastError(ctx, failures[i].First)
			return nil
		})
	}
	_ = readers.Wait() // None fails.
}
