package users

import (
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (s *Service) jobRoutes() []routing.Route {
	return []routing.Route{
		routing.Lists(routing.Operation{Pattern: "GET /v1/jobs", ID: "list-jobs", Summary: "List live and finished jobs", Who: routing.Readers}, s.listJobs),
		routing.Lists(routing.Operation{Pattern: "GET /v1/ranges", ID: "list-ranges", Summary: "List the ids of jobs, as ranges", Who: routing.Readers}, s.listRanges),
		routing.Answers(routing.Operation{Pattern: "GET /v1/jobs/{id}", ID: "get-job", Summary: "Show a job", Who: routing.Readers}, s.getJob),
		routing.Answers(routing.Operation{Pattern: "GET /v1/jobs/{id}/why", ID: "why", Summary: "Explain why a job waits", Who: routing.Readers}, s.why),
	}
}

// JobInput names one job, at a moment.
type JobInput struct {
	ID events.JobID `path:"id" doc:"A job, such as 12.0."`
	pool.AtInput
}

type getJobInput struct {
	JobInput
	routing.AdInput
}

func (s *Service) getJob(c *routing.Call, in *getJobInput) (*api.Job, error) {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return nil, err
	}
	record, err := s.pool.Record(c.Ctx, m, in.ID)
	if err != nil {
		return nil, err
	}
	return s.show(c, &record, in.AdInput, m.Now), nil
}

func (s *Service) show(c *routing.Call, r *projection.Record, in routing.AdInput, now time.Time) *api.Job {
	job := view.Job(r, c.Caller.Identity)
	if in.Ad {
		job.Ad = r.Ad(now, &s.pool.Expressions).Texts()
	}
	return &job
}

func (s *Service) listJobs(c *routing.Call, in *joblist.Filter, p *routing.Page[api.Job]) error {
	jobs, err := joblist.New(c.Ctx, s.pool, in, p.After)
	if err != nil {
		return err
	}
	return jobs.Jobs(c.Ctx,
		func(r *projection.Record) bool { return p.Add(r.ID.String(), s.show(c, r, in.AdInput, jobs.Now)) },
		func(id events.JobID) bool { return p.Pass(id) })
}
