// Package joblogs has the routes of job event logs, which agents write for users.
package joblogs

import (
	"bufio"
	"encoding/json"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/logfeed"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Service gives out the entries of job event logs.
type Service struct {
	pool   *pool.Reader
	writer *pool.Writer
	feed   *logfeed.Feed
}

// New returns the service.
func New(reader *pool.Reader, writer *pool.Writer) *Service {
	return &Service{pool: reader, writer: writer, feed: logfeed.New(reader.Journal, reader.Replica)}
}

// Routes returns the routes that job logs are read through.
func (s *Service) Routes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/hosts/{name}/joblogs", ID: "write-job-logs", Summary: "Get entries to write to job event logs", Who: routing.Agents,
		}, s.jobLogBatches),
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/clusters/{id}/log", ID: "job-log", Summary: "List the entries of a cluster's job event log",
			Who: routing.Readers, Media: []string{routing.NDJSON}, Waits: true,
		}, s.jobLog),
	}
}

type jobLogsInput struct {
	routing.HostInput
	Sent hostapi.JobLogReceipts `body:"required"`
}

func (s *Service) jobLogBatches(c *routing.Call, in *jobLogsInput) (next hostapi.JobLogBatches, err error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return next, err
	}
	if len(in.Sent.Receipts) > 0 {
		if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{JobLogs: &rules.JobLogs{Host: in.Name, Receipts: in.Sent.Receipts}}); err != nil {
			return next, err
		}
	}
	if next.Batches, err = s.feed.Batches(c.Ctx, in.Name, &in.Sent); err != nil {
		return next, problem.LogUnavailable(c.Ctx, err)
	}
	return next, nil
}

type jobLogInput struct {
	ID events.ClusterID `path:"id"`
}

func (s *Service) jobLog(c *routing.Call, in *jobLogInput) error {
	tally, _, err := s.pool.Tally(c.Ctx, s.pool.Now(), in.ID)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(routing.NewOutlet(c, routing.NDJSON))
	encoder := json.NewEncoder(out)
	err = s.feed.Cluster(c.Ctx, &tally.Origin, func(entries []api.JobLogEntry) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			err = encoder.Encode(&entries[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// AwaitSubmission gives the agent time to log a submission, if that names a log.
func (s *Service) AwaitSubmission(c *routing.Call, spec *events.ClusterSpec, id events.ClusterID) (warning string) {
	if spec.Common.Log == "" && !slices.ContainsFunc(spec.Jobs, func(s events.JobSpec) bool { return s.Log != "" }) {
		return ""
	}
	return s.Await(c, id)
}

// Await is a courtesy after a call that has succeeded, so it has no error.
func (s *Service) Await(c *routing.Call, id events.ClusterID) (warning string) {
	if s.feed.Idle() {
		return ""
	}
	tally, _, err := s.pool.Tally(c.Ctx, s.pool.Now(), id)
	if err != nil {
		return ""
	}
	return s.feed.Await(c.Ctx, &tally.Origin)
}
