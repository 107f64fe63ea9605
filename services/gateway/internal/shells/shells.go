// Package shells has the routes into a running job: shells, an interactive job's client, and its files as they are now.
package shells

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Service lets owners and admins into jobs.
type Service struct {
	pool   *pool.Reader
	writer *pool.Writer
	nats   *nats.Conn
}

// New returns the service.
func New(reader *pool.Reader, writer *pool.Writer, conn *nats.Conn) *Service {
	return &Service{pool: reader, writer: writer, nats: conn}
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	operation := func(pattern, id, summary, media string) routing.Operation {
		return routing.Operation{Pattern: pattern, ID: id, Summary: summary, Who: routing.Users, Media: []string{media}, Waits: true}
	}
	return []routing.Route{
		routing.Streams(operation("POST /v1/jobs/{id}/shell", "shell", "Start a shell or a command in a running job, on an upgraded connection", routing.NDJSON), s.shell),
		routing.Streams(operation("POST /v1/jobs/{id}/attach", "attach", "Be an interactive job's client, on an upgraded connection", routing.NDJSON), s.attach),
		routing.Streams(operation("GET /v1/jobs/{id}/scratch", "scratch", "Read a file of a running job", echo.MIMEOctetStream), s.scratch),
	}
}

// visit is one caller's way into one node of a job.
type visit struct {
	*Service
	call *routing.Call
	id   events.JobID
	node int
	// wait goes on until the job runs.
	wait bool

	record projection.Record
	// host is where the node runs or last ran, and run is 0 unless it runs.
	host events.HostName
	run  hostapi.RunID
}

// locate finds the node as it is now, and refuses a caller who may not enter it.
func (v *visit) locate() (err error) {
	// The record and the attempt must be of one moment.
	m := v.pool.Now()
	m.View = func(read func(*projection.State)) {
		v.pool.Replica.View(func(state *projection.State) {
			read(state)
			v.run = 0
			if j := state.Job(v.id); j != nil && j.Attempt != nil && v.node < len(j.Attempt.Nodes) {
				if claim := j.Attempt.Nodes[v.node].Claim; claim != nil && claim.Phase == projection.Active {
					v.run = hostapi.RunID(claim.Run)
				}
			}
		})
	}
	if v.record, err = v.pool.Record(v.call.Ctx, m, v.id); err != nil {
		return err
	}
	if owner := v.record.Origin.Owner; v.call.Caller.Role != events.RoleAdmin && v.call.Caller.Name != owner {
		return problem.New(http.StatusForbidden, "job %s belongs to %s, and only its owner and admins may enter it", v.id, owner)
	}
	if count := max(v.record.Expanded().MachineCount, 1); v.node >= count {
		return problem.Invalid("node", "job %s has no node %d: its last is %d", v.id, v.node, count-1)
	}
	if nodes := v.record.History().Nodes; v.node < len(nodes) {
		v.host = nodes[v.node].Host
	}
	return nil
}

// awaitRun returns once the node runs.
func (v *visit) awaitRun() error {
	woken, stop := v.pool.Clusters.Watch(v.id.Cluster)
	defer stop()
	if v.run == 0 {
		// The caller may have heard of the start from another server.
		if _, err := v.pool.ReachEnd(v.call.Ctx); err != nil {
			return problem.LogUnavailable(v.call.Ctx, err)
		}
	}
	for {
		switch err := v.locate(); {
		case err != nil || v.run != 0:
			return err
		case v.record.State == events.Running && !v.wait:
			return problem.New(http.StatusConflict, "job %s has no process left on %s", v.id, v.host)
		case v.record.State.Finished() || !v.wait:
			return problem.New(http.StatusConflict, "job %s is %s, not running", v.id, v.record.State)
		}
		select {
		case <-woken:
		case <-v.call.Ctx.Done():
			return v.call.Ctx.Err()
		}
	}
}

// enter calls the node's agent once the log has the entry, if there is one.
func (v *visit) enter(entry events.Entry, request func() hostapi.Call) (hostcall.Stream, error) {
	var recorded hostapi.RunID
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := v.awaitRun(); err != nil {
			return hostcall.Stream{}, err
		}
		if entry != "" && recorded != v.run {
			enter := &rules.Enter{Job: v.id, Node: v.node, Run: events.Seq(v.run), Entry: entry}
			if _, err := v.writer.Do(v.call.Ctx, v.call.Caller.Identity, &rules.Command{Enter: enter}); err != nil {
				return hostcall.Stream{}, err
			}
			recorded = v.run
		}
		stream, err := hostcall.Open(v.call.Ctx, v.nats, v.host, request())
		if problem.Status(err) != http.StatusTooEarly {
			return stream, err
		}
		if !v.wait && time.Since(began) > hostcall.RingTime {
			return stream, problem.New(http.StatusConflict, "job %s has no process on %s now: its files may be on their way", v.id, v.host)
		}
		select {
		case <-time.After(pause):
		case <-v.call.Ctx.Done():
			return stream, v.call.Ctx.Err()
		}
	}
}
