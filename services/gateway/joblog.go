package gateway

import (
	"bufio"
	"encoding/json"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (g *gateway) jobLogRoutes() []route {
	return []route{
		answers(operation{
			pattern: "POST /v1/hosts/{name}/joblogs", id: "write-job-logs", summary: "Get entries to write to job event logs", who: agents,
		}, g.jobLogBatches),
		streams(operation{
			pattern: "GET /v1/clusters/{id}/log", id: "job-log", summary: "List the entries of a cluster's job event log",
			who: readers, media: []string{ndjsonMedia}, waits: true,
		}, g.jobLog),
	}
}

type jobLogsInput struct {
	hostInput
	Body hostapi.JobLogReceipts `body:"required"`
}

func (g *gateway) jobLogBatches(c *call, in *jobLogsInput) (next hostapi.JobLogBatches, err error) {
	if err := c.caller.actsFor(in.Name); err != nil {
		return next, err
	}
	if len(in.Body.Receipts) > 0 {
		if _, err := g.do(c, &rules.Command{JobLogs: &rules.JobLogs{Host: in.Name, Receipts: in.Body.Receipts}}); err != nil {
			return next, err
		}
	}
	if next.Batches, err = g.logs.Batches(c.ctx, in.Name); err != nil {
		return next, logUnavailable(c.ctx, err)
	}
	return next, nil
}

type jobLogInput struct {
	ID events.ClusterID `path:"id"`
}

func (g *gateway) jobLog(c *call, in *jobLogInput) error {
	tally, _, err := g.tally(c.ctx, g.now(), in.ID)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(newOutlet(c, ndjsonMedia))
	encoder := json.NewEncoder(out)
	err = g.logs.Cluster(c.ctx, &tally.Origin, func(entries []api.JobLogEntry) (err error) {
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

// awaitSubmitLog gives the agent time to log a submission, if that names a log.
func (g *gateway) awaitSubmitLog(c *call, spec *events.ClusterSpec, id events.ClusterID) (warning string) {
	if spec.Common.Log == "" && !slices.ContainsFunc(spec.Jobs, func(s events.JobSpec) bool { return s.Log != "" }) {
		return ""
	}
	return g.awaitLog(c, id)
}

// awaitLog is a courtesy after a call that has succeeded, so it has no error.
func (g *gateway) awaitLog(c *call, id events.ClusterID) (warning string) {
	if g.logs.Idle() {
		return ""
	}
	tally, _, err := g.tally(c.ctx, g.now(), id)
	if err != nil {
		return ""
	}
	return g.logs.Await(c.ctx, &tally.Origin)
}
