package files

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (s *Service) deliveryRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/hosts/{name}/runs/{run}/outputs", ID: "returnOutputs", Summary: "Have a run's outputs written to the submit directory",
			Who: routing.Agents, Waits: true,
		}, s.returnOutputs),
		routing.Answers(routing.Operation{
			Pattern: "GET /v1/jobs/{id}/outputs", ID: "outputs", Summary: "List the files that a job's last attempt sent back", Who: routing.Readers,
		}, s.listOutputs),
	}
}

type returnInput struct {
	RunInput
	Return hostapi.Return `body:"open"`
}

// returnOutputs takes only the list of files from the host. Where they go is for the job's spec to say.
func (s *Service) returnOutputs(c *routing.Call, in *returnInput) (hostapi.Delivery, error) {
	var delivery hostapi.Delivery
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return delivery, err
	}
	files, err := s.placeRun(c.Ctx, run, in.Return.Outputs)
	if err != nil {
		return delivery, err
	}
	all := len(files)
	files = slices.DeleteFunc(files, func(file api.OutputFile) bool { return file.Unlisted || !path.IsAbs(file.Dir) })
	if len(files) > 0 && run.fileAgent != "" {
		send := func(w io.Writer) error { return s.sendOutputs(c.Ctx, w, run.spec.Owner, files) }
		if err := s.askFileAgent(c.Ctx, run, hostapi.FilesCall{Write: true}, send, &delivery); err != nil {
			return delivery, err
		}
	}
	if delivery.Delivered = all == 0 || delivery.Delivered && len(files) == all; delivery.Delivered {
		return delivery, nil
	}
	key := filestore.Key{Owner: run.spec.Owner, Digest: in.Return.Outputs}
	if err := s.store.Keep(c.Ctx, key, filestore.Undelivered); err != nil {
		return delivery, fileProblem(key, err)
	}
	return delivery, nil
}

// placeRun plans a run's outputs after those of the gang's earlier nodes. It
// waits for these to end, so that names do not depend on who comes first.
func (s *Service) placeRun(ctx context.Context, run *hostRun, outputs events.Digest) ([]api.OutputFile, error) {
	woken, stop := s.pool.Clusters.Watch(run.job.Cluster)
	defer stop()
	for {
		var record projection.Record
		var earlier []projection.Place
		var stopping bool
		s.pool.Replica.View(func(state *projection.State) {
			j := state.Job(run.job)
			if j == nil || j.Attempt == nil || run.node >= len(j.Attempt.Nodes) {
				return
			}
			record, stopping = j.One(run.job.Proc), j.Attempt.Stop != nil
			for _, node := range j.Attempt.Nodes[:run.node] {
				if node.Claim == nil {
					earlier = append(earlier, node.Place)
				}
			}
		})
		if len(earlier) == run.node {
			var plan manifest.Plan
			if _, err := s.placeNodes(ctx, &plan, &record, earlier); err != nil {
				return nil, err
			}
			return s.place(ctx, &plan, run.node, &run.spec, outputs)
		}
		if !stopping {
			return nil, problem.New(http.StatusServiceUnavailable, "the gang of job %s is not ending", run.job)
		}
		select {
		case <-woken:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Service) placeNodes(ctx context.Context, plan *manifest.Plan, record *projection.Record, nodes []projection.Place) ([]api.OutputFile, error) {
	all := []api.OutputFile{}
	for i, node := range nodes {
		if node.Artifacts.Outputs == "" {
			continue
		}
		files, err := s.place(ctx, plan, i, new(record.ExpandedNode(i)), node.Artifacts.Outputs)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

func (s *Service) place(ctx context.Context, plan *manifest.Plan, node int, spec *events.JobSpec, outputs events.Digest) ([]api.OutputFile, error) {
	key := filestore.Key{Owner: spec.Owner, Digest: outputs}
	index, err := s.store.Index(ctx, key)
	var files []api.OutputFile
	if err == nil {
		files, err = plan.Add(node, spec, index.Manifest)
	}
	if err != nil {
		return nil, fileProblem(key, err)
	}
	return files, nil
}

func (s *Service) sendOutputs(ctx context.Context, to io.Writer, owner events.UserName, files []api.OutputFile) error {
	w := bufio.NewWriterSize(to, 64<<10)
	lines := json.NewEncoder(w)
	for _, file := range files {
		if err := lines.Encode(file); err != nil {
			return err
		}
		if file.Size == 0 {
			continue
		}
		key := filestore.Key{Owner: owner, Digest: file.Digest}
		content, size, err := s.store.Open(ctx, key, 0)
		if err != nil {
			return fileProblem(key, err)
		}
		if size != file.Size {
			err = problem.Invalid("outputs", "%s has %d bytes, not %d", file.Path, size, file.Size)
		} else {
			_, err = io.Copy(w, content)
		}
		if _ = content.Close(); err != nil {
			return err
		}
	}
	if err := lines.Encode(nil); err != nil {
		return err
	}
	return w.Flush()
}

type outputsInput struct {
	ID events.JobID `path:"id" doc:"A job, such as 12.0."`
}

func (s *Service) listOutputs(c *routing.Call, in *outputsInput) (api.Outputs, error) {
	record, err := s.pool.Record(c.Ctx, s.pool.Now(), in.ID)
	if err != nil {
		return api.Outputs{}, err
	}
	if err := c.Caller.ReadsOutputOf(in.ID, record.Origin.Owner); err != nil {
		return api.Outputs{}, err
	}
	files, err := s.placeNodes(c.Ctx, new(manifest.Plan), &record, record.History().Nodes)
	if problem.IsNotFound(err) {
		err = problem.New(http.StatusNotFound, "the pool no longer keeps the outputs of job %s", in.ID)
	}
	return api.Outputs{Items: files}, err
}
