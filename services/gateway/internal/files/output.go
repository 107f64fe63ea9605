package files

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/tunnel"
)

const textMedia = "text/plain; charset=utf-8"

func (s *Service) outputRoutes() []routing.Route {
	var routes []routing.Route
	for _, stream := range hostapi.Streams() {
		routes = append(routes, routing.Streams(routing.Operation{
			Pattern: "GET /v1/jobs/{id}/" + string(stream), ID: string(stream), Summary: "Read what a job printed to " + string(stream),
			Who: routing.Readers, Media: []string{textMedia}, Waits: true,
		}, func(c *routing.Call, in *outputInput) error { return s.output(c, in, stream) }))
	}
	return routes
}

type outputInput struct {
	ID      events.JobID `path:"id" doc:"A job, such as 12.0."`
	Node    int          `query:"node" doc:"The node of a parallel job."`
	Attempt int          `query:"attempt" doc:"Only this attempt, from 1. The default is the latest."`
	Offset  int64        `query:"offset" doc:"Skip this many bytes."`
	Follow  bool         `query:"follow" doc:"Stay open until the job has finished. If it runs again, the new output follows from its beginning. With attempt, stay open until that is over."`
}

// printout says where the output of one of a job's attempts is.
type printout struct {
	owner   events.UserName
	attempt int
	// over says that the attempt will never print more, and final that the job will not.
	over, final bool
	host        events.HostName
	// run is set while the node runs. After that the output is stored under a
	// digest, or is in a file on the host, or was empty.
	run    hostapi.RunID
	digest events.Digest
	path   string
}

// printer sends one job's output to one caller.
type printer struct {
	*Service
	outputInput
	stream hostapi.Stream
	out    io.Writer
	// last, if set, lets a host leave out all but so many bytes of a file.
	last int64
}

func (s *Service) output(c *routing.Call, in *outputInput, stream hostapi.Stream) error {
	woken, stop := s.pool.Clusters.Watch(in.ID.Cluster)
	defer stop()
	p := &printer{Service: s, outputInput: *in, stream: stream}
	at, err := p.locate(c.Ctx)
	if err != nil {
		return err
	}
	if err := c.Caller.ReadsOutputOf(in.ID, at.owner); err != nil {
		return err
	}
	if p.out = routing.NewOutlet(c, textMedia); in.Follow {
		return p.follow(c.Ctx, at, woken)
	}
	for began := time.Now(); ; {
		if err = p.send(c.Ctx, at); problem.Status(err) != http.StatusTooEarly {
			return err
		}
		if time.Since(began) > hostcall.RingTime {
			return problem.New(http.StatusServiceUnavailable, "%v; try again", err)
		}
		if at, err = p.await(c.Ctx, woken, time.After(50*time.Millisecond)); err != nil {
			return err
		}
	}
}

// follow returns nil only when the job has finished and all of its output is sent.
func (p *printer) follow(ctx context.Context, at printout, woken <-chan struct{}) error {
	if p.Attempt != 0 {
		_, err := p.followAttempt(ctx, at, woken)
		return err
	}
	for p.Attempt = max(at.attempt, 1); ; p.Attempt, p.Offset = p.Attempt+1, 0 {
		at, err := p.locate(ctx)
		if err != nil {
			return err
		}
		if final, err := p.followAttempt(ctx, at, woken); final || err != nil {
			return err
		}
	}
}

// followAttempt sends one attempt's output until it is over, and reports whether the job has finished with it.
func (p *printer) followAttempt(ctx context.Context, at printout, woken <-chan struct{}) (final bool, _ error) {
	var sent printout
	for pause := time.Duration(0); ; {
		var again <-chan time.Time
		if at != sent {
			switch err := p.send(ctx, at); {
			case err == nil:
				sent, pause = at, 0
			case problem.Status(err) == http.StatusTooEarly, errors.Is(err, tunnel.ErrBroken):
				pause = min(2*pause+5*time.Millisecond, time.Second)
				again = time.After(pause)
			case !problem.Is(err) || at.final || problem.Status(err) == http.StatusNotImplemented:
				return false, err
			case at.over:
				sent = at // What this attempt printed is out of reach, and the job may yet run elsewhere.
			default:
				again = time.After(hostcall.RingTime) // The host is gone for now.
			}
		}
		_, err := p.out.Write(nil)
		if err != nil || at.over && at == sent {
			return at.final, err
		}
		if at, err = p.await(ctx, woken, again); err != nil {
			return false, err
		}
	}
}

// await locates the output again, after news of its cluster or at a time.
func (p *printer) await(ctx context.Context, woken <-chan struct{}, again <-chan time.Time) (printout, error) {
	select {
	case <-woken:
	case <-again:
	case <-ctx.Done():
		return printout{}, ctx.Err()
	}
	return p.locate(ctx)
}

func (p *printer) locate(ctx context.Context) (printout, error) {
	// The record and the attempt must be of one moment.
	var nodes []projection.Node
	var run hostapi.RunID
	m := p.pool.Now()
	m.View = func(read func(*projection.State)) {
		p.pool.Replica.View(func(state *projection.State) {
			read(state)
			if j := state.Job(p.ID); j != nil && j.Attempt != nil && !j.Attempt.StartedAt.IsZero() && p.Node < len(j.Attempt.Nodes) {
				nodes = []projection.Node{j.Attempt.Nodes[p.Node]}
				if claim := nodes[0].Claim; claim != nil {
					run = hostapi.RunID(claim.Run)
				} else if nodes[0].Artifacts.Unsent {
					run = hostapi.RunID(nodes[0].Run)
				}
			}
		})
	}
	record, err := p.pool.Record(ctx, m, p.ID)
	if err != nil {
		return printout{}, err
	}
	if count := max(record.Expanded().MachineCount, 1); p.Node >= count {
		return printout{}, problem.Invalid("node", "job %s has no node %d: its last is %d", p.ID, p.Node, count-1)
	}
	past := record.History()
	at := printout{owner: record.Origin.Owner, attempt: past.Starts, final: record.State.Finished() && run == 0, run: run}
	at.over = run == 0 && past.Starts > 0 || at.final
	switch {
	case p.Attempt > past.Starts:
		return printout{owner: at.owner, over: record.State.Finished(), final: record.State.Finished()}, nil
	case p.Attempt != 0 && p.Attempt < past.Starts:
		artifacts, err := p.artifactsOf(ctx, &record, p.Attempt, p.Node)
		return printout{owner: at.owner, attempt: p.Attempt, over: true, digest: *p.stream.Artifact(&artifacts)}, err
	case p.Node >= len(past.Nodes):
		return at, nil
	}
	place, spec := past.Nodes[p.Node], record.ExpandedNode(p.Node)
	if len(nodes) > 0 {
		place = nodes[0].Place
	}
	at.host, at.digest, at.path = place.Host, *p.stream.Artifact(&place.Artifacts), p.stream.InPlace(&spec)
	p.pool.Replica.View(func(state *projection.State) {
		foreign := func(node projection.Place) bool { return !view.AtHome(&spec, state.Host(node.Host)) }
		if at.path != "" && manifest.Travels(&spec, slices.ContainsFunc(past.Nodes, foreign)) {
			at.path = ""
		}
	})
	return at, nil
}

// send copies what there is from the offset on, and moves the offset.
func (p *printer) send(ctx context.Context, at printout) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	content, err := p.open(ctx, at)
	if err != nil || content == nil {
		return err
	}
	defer content.Close()
	if at.run != 0 && p.Follow {
		if _, err := p.out.Write(nil); err != nil {
			return err
		}
	}
	n, err := io.Copy(p.out, content)
	p.Offset += n
	return err
}

// open returns nil where there is no output.
func (p *printer) open(ctx context.Context, at printout) (io.ReadCloser, error) {
	switch {
	case at.run != 0:
		return hostcall.Open(ctx, p.lines.Via, at.host, hostapi.Call{Output: &hostapi.OutputCall{Run: at.run, Stream: p.stream, Offset: p.Offset, Follow: p.Follow}})
	case at.digest != "":
		content, err := p.openFile(ctx, filestore.Key{Owner: at.owner, Digest: at.digest}, p.Offset)
		if problem.IsNotFound(err) {
			err = problem.New(http.StatusNotFound, "the pool no longer keeps the %s of job %s", p.stream, p.ID)
		}
		return content, err
	case at.path != "":
		host := p.neighbour(at.host, at.owner)
		if host == "" {
			return nil, problem.New(http.StatusConflict, "the %s of job %s is in %s on %s, whose agent is not running", p.stream, p.ID, at.path, at.host)
		}
		return hostcall.Open(ctx, p.lines.Via, host, hostapi.Call{Output: &hostapi.OutputCall{Path: at.path, Owner: at.owner, Offset: p.Offset, Last: p.last}})
	}
	return nil, nil // No output is no error.
}

// neighbour returns the host if it is present, or else one that handles the owner's files in its domain, or "".
func (s *Service) neighbour(name events.HostName, owner events.UserName) (found events.HostName) {
	s.pool.Replica.View(func(state *projection.State) {
		if host := state.Host(name); host != nil {
			to := events.LogDestination{Owner: owner, FilesystemDomain: host.Ad.FilesystemDomain}
			if agent := state.FileAgent(projection.SubmitSide{LogDestination: to, Ran: name}); !agent.Absent {
				found = agent.Name
			}
		}
	})
	return found
}
