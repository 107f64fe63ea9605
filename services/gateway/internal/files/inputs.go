package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (s *Service) inputRoutes() []routing.Route {
	return []routing.Route{
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/hosts/{name}/runs/{run}/inputs", ID: "listInputs", Summary: "List the input files of a host's run",
			Who: routing.Agents, Media: []string{echo.MIMEApplicationJSON}, Waits: true,
		}, s.listInputs),
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/hosts/{name}/runs/{run}/input", ID: "readInput", Summary: "Read an input file of a host's run",
			Who: routing.Agents, Media: []string{echo.MIMEOctetStream}, Waits: true,
		}, s.readInput),
		routing.Streams(routing.Operation{
			Pattern: "GET /v1/hosts/{name}/runs/{run}/saved", ID: "readSaved", Summary: "List or read the files that an evicted attempt saved for a host's run",
			Who: routing.Agents, Media: []string{echo.MIMEOctetStream}, Waits: true,
		}, s.readSaved),
	}
}

// RunInput names a run of a host.
type RunInput struct {
	routing.HostInput
	Run int64 `path:"run"`
}

// hostRun is a run that the calling host has.
type hostRun struct {
	record projection.Record
	node   int
	// spec has only the paths of the outputs once the run has ended.
	spec events.JobSpec
	// fileAgent reads and writes files on the submitter's side. It is empty if none does, and agentAway says that one did.
	fileAgent events.HostName
	agentAway bool
	// left is set once the run has ended.
	left projection.Place
}

func findRun(state *projection.State, h *projection.Host, id events.Seq) (run *hostRun) {
	for claim := range h.Runs() {
		if claim.Run == id && claim.Phase == projection.Active {
			spec, _ := state.SpecToRun(claim) // It did expand, or the claim would not be active.
			run = &hostRun{record: claim.Job.Record, node: claim.Node, spec: spec}
		}
	}
	for _, unsent := range state.UnsentRuns(h.Name) {
		if unsent.Run == id {
			left := unsent.Job.Attempt.Nodes[unsent.Node].Place
			run = &hostRun{record: unsent.Job.Record, node: unsent.Node, spec: *left.Paths.Spec(), left: left}
			run.spec.Owner = unsent.Job.Origin.Owner
		}
	}
	if run == nil {
		return nil
	}
	side := state.SubmitSide(&run.record, h.Name)
	if agent := state.FileAgent(side); side.Ran != "" {
		run.fileAgent = h.Name // Though it may have said that it is stopping.
	} else if run.agentAway = agent != nil && agent.Absent; agent != nil && !agent.Absent {
		run.fileAgent = agent.Name
	}
	return run
}

func (s *Service) runOf(c *routing.Call, in *RunInput) (*hostRun, error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return nil, err
	}
	var run *hostRun
	found, err := s.pool.Find(c.Ctx, func(state *projection.State) bool {
		if h := state.Host(in.Name); h != nil {
			run = findRun(state, h, events.Seq(in.Run))
		}
		return run != nil
	})
	if err != nil {
		return nil, err
	} else if !found {
		return nil, problem.New(http.StatusForbidden, "%s has no run %d, and a host gets only the files of jobs that it runs", in.Name, in.Run)
	}
	return run, nil
}

// uploaded returns the inputs that came with the submission.
func (s *Service) uploaded(ctx context.Context, run *hostRun) (*filestore.Index, error) {
	spec := &run.spec
	if spec.Inputs == "" || run.uploadMayBeStale() {
		return new(filestore.Index), nil
	}
	key := filestore.Key{Owner: spec.Owner, Digest: spec.Inputs}
	index, err := s.store.Index(ctx, key)
	if err != nil {
		return nil, fileProblem(key, err)
	}
	return index, nil
}

type listInputsInput struct {
	RunInput
	Impatient bool `query:"impatient" doc:"Name a path that does not open, in place of waiting for it."`
}

// listInputs takes from the upload what that has, and the rest from the submitter's side as it is now.
func (s *Service) listInputs(c *routing.Call, in *listInputsInput) error {
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return err
	}
	uploaded, err := s.uploaded(c.Ctx, run)
	if err != nil {
		return err
	}
	s.store.Spare(filestore.Key{Owner: run.spec.Owner, Digest: run.spec.Inputs})
	var listing hostapi.Listing
	var trees []manifest.Tree
	rest := slices.DeleteFunc(manifest.Sources(&run.spec), func(source manifest.Source) bool {
		tree, ok := uploaded.Trees[source.Path]
		if ok {
			trees = append(trees, tree)
		}
		return ok || source.Optional && run.fileAgent == "" && !run.agentAway
	})
	switch {
	case len(rest) == 0:
	case run.fileAgent == "":
		listing.AgentAway = run.agentAway
		listing.Fault = &hostapi.Fault{Reason: fmt.Sprintf("%s did not come with the submission, and no agent in the filesystem domain %s is there to read it; "+
			"start one (roost agent --cpus 0) and release the job, or use roost submit, which sends the files that exist", rest[0].Path, run.spec.FilesystemDomain)}
	default:
		call := hostapi.Call{Files: &hostapi.FilesCall{Owner: run.spec.Owner, List: true, Impatient: in.Impatient}}
		question := hostcall.Question{Host: run.fileAgent, Call: call, Send: func(w io.Writer) error { return json.NewEncoder(w).Encode(rest) }}
		listing, err = hostcall.Ask(c.Ctx, &s.lines, question, func(l *hostapi.Listing) bool { return l.Blocked != "" })
	}
	if err != nil {
		return err
	}
	stored := hostapi.Listing{Manifest: manifest.Manifest{Trees: trees}, Enclosed: listing.Enclosed}
	stored.Enclose(func(_ string, e api.FileEntry) (io.ReadCloser, error) {
		content, _, err := s.store.Recall(c.Ctx, filestore.Key{Owner: run.spec.Owner, Digest: e.Digest})
		return content, err
	})
	listing.Manifest.Trees, listing.Enclosed = append(listing.Manifest.Trees, trees...), stored.Enclosed
	return c.WriteJSON(http.StatusOK, listing)
}

type readInputInput struct {
	RunInput
	Source string `query:"source" doc:"The input's path on the submitter's side."`
	Path   string `query:"path" doc:"The file within it, or a dot for the input itself."`
	Offset int64  `query:"offset" doc:"Skip this many bytes."`
}

func (s *Service) readInput(c *routing.Call, in *readInputInput) error {
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return err
	}
	content, err := s.openInput(c.Ctx, run, hostapi.ReadCall{Source: in.Source, Path: api.FileName(in.Path), Offset: in.Offset})
	if errors.Is(err, errNoInput) {
		return problem.New(http.StatusForbidden, "%s in %s is not an input of job %s", in.Path, in.Source, run.record.ID)
	} else if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(routing.NewOutlet(c, echo.MIMEOctetStream), content)
	return err
}

var errNoInput = errors.New("not an input")

func (s *Service) openInput(ctx context.Context, run *hostRun, read hostapi.ReadCall) (io.ReadCloser, error) {
	if !slices.ContainsFunc(manifest.Sources(&run.spec), func(s manifest.Source) bool {
		return s.Path == read.Source && (!s.Optional || read.Path == ".")
	}) {
		return nil, errNoInput
	}
	uploaded, err := s.uploaded(ctx, run)
	if err != nil {
		return nil, err
	}
	if _, ok := uploaded.Trees[read.Source]; !ok {
		if run.fileAgent == "" {
			return nil, problem.New(http.StatusConflict, "the last agent in the filesystem domain %s has stopped", run.spec.FilesystemDomain)
		}
		return hostcall.Open(ctx, s.lines.Via, run.fileAgent, hostapi.Call{Files: &hostapi.FilesCall{Owner: run.spec.Owner, Read: &read}})
	}
	key := filestore.Key{Owner: run.spec.Owner, Digest: uploaded.Digest(read.Source, read.Path)}
	if key.Digest == "" {
		return nil, errNoInput
	}
	return s.openFile(ctx, key, read.Offset)
}

func (s *Service) openFile(ctx context.Context, key filestore.Key, offset int64) (io.ReadCloser, error) {
	content, _, err := s.store.Open(ctx, key, offset)
	if err != nil {
		return nil, fileProblem(key, err)
	}
	return content, nil
}
