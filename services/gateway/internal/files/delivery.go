package files

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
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
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/jobs/{id}/outputs/fetched", ID: "outputsFetched", Summary: "Say that a job's owed outputs are written where they belong",
			Who: routing.Users,
		}, s.outputsFetched),
	}
}

type returnInput struct {
	RunInput
	Return hostapi.Return `body:"open"`
}

// returnOutputs takes only the list of files from the host. Where they go is for
// the job's spec to say. What cannot be written at once is owed, and frees the slot.
func (s *Service) returnOutputs(c *routing.Call, in *returnInput) (hostapi.Delivery, error) {
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return hostapi.Delivery{}, err
	}
	if err := s.storeEnclosed(c.Ctx, run.spec.Owner, in.Return.Enclosed); err != nil {
		return hostapi.Delivery{}, err
	}
	earlier, settled, err := s.earlierNodes(c.Ctx, run)
	if err != nil {
		return hostapi.Delivery{}, err
	}
	var plan manifest.Plan
	if _, err := s.placeNodes(c.Ctx, &plan, &run.record, earlier); err != nil {
		return hostapi.Delivery{}, err
	}
	key := filestore.Key{Owner: run.spec.Owner, Digest: in.Return.Outputs}
	placed, err := s.place(c.Ctx, &plan, run.node, &run.spec, key)
	if err != nil {
		return hostapi.Delivery{}, err
	}
	files := writable(placed)
	homeless := len(files) < len(placed)
	if run.left.Written != "" {
		if files, err = s.unwritten(c.Ctx, &run.record, append(earlier, run.left), files); err != nil {
			return hostapi.Delivery{}, err
		}
	}
	delivery := hostapi.Delivery{Delivered: len(files) == 0, Owed: len(files) > 0}
	if delivery.Owed && settled && run.fileAgent != "" {
		patience, cancel := context.WithTimeout(c.Ctx, timeToWrite(files))
		defer cancel()
		if written, err := s.write(patience, run.fileAgent, key.Owner, files); err == nil {
			delivery = written
		} else if status := problem.Status(err); status == http.StatusNotFound || status == http.StatusBadRequest {
			return delivery, err
		}
	}
	delivery.Delivered = delivery.Delivered && !homeless
	return delivery, s.keepUntilWritten(c.Ctx, key, placed, delivery, homeless)
}

// unwritten drops the files that were written while their node's others waited for room. Their owner may have changed them since.
func (s *Service) unwritten(ctx context.Context, record *projection.Record, nodes []projection.Place, files []api.OutputFile) ([]api.OutputFile, error) {
	written := map[api.OutputFile]bool{}
	for i, node := range nodes {
		if node.Written == "" {
			continue
		}
		node.Artifacts.Outputs = node.Written
		placed, err := s.placeNodes(ctx, new(manifest.Plan), record, append(nodes[:i:i], node))
		if err != nil && !problem.IsNotFound(err) {
			return nil, err
		}
		for _, file := range placed {
			written[file] = written[file] || file.Node == i
		}
	}
	return slices.DeleteFunc(files, func(file api.OutputFile) bool { return written[file] }), nil
}

// keepUntilWritten has the store keep outputs for good, unless they are written or a debt will keep them.
func (s *Service) keepUntilWritten(ctx context.Context, key filestore.Key, files []api.OutputFile, delivery hostapi.Delivery, homeless bool) error {
	if delivery.Delivered {
		s.store.Spare(key)
		return nil
	}
	// The host still has the files, and can send one again that has been collected.
	for _, file := range files {
		if content := (filestore.Key{Owner: key.Owner, Digest: file.Digest}); file.Size > 0 {
			if err := s.store.Keep(ctx, content, filestore.Uploaded); err != nil {
				return fileProblem(content, err)
			}
		}
	}
	use := filestore.Undelivered
	if delivery.Owed && !homeless {
		use = filestore.Uploaded
	}
	if err := s.store.Keep(ctx, key, use); err != nil {
		return fileProblem(key, err)
	}
	return nil
}

// writable returns the files that were asked for, and have a place on the submitter's side.
func writable(placed []api.OutputFile) (files []api.OutputFile) {
	for _, file := range placed {
		if !file.Unlisted && path.IsAbs(file.Dir) {
			files = append(files, file)
		}
	}
	return files
}

// timeToWrite is how long a job keeps its slot while its outputs are written: enough for a slow disk.
func timeToWrite(files []api.OutputFile) time.Duration {
	const least, perFile, bytesPerMillisecond = 5 * time.Second, 20 * time.Millisecond, 10_000
	total := least
	for _, file := range files {
		total += perFile + time.Duration(file.Size/bytesPerMillisecond)*time.Millisecond
	}
	return total
}

// earlierNodes returns the places of the gang's nodes before a run's. If the gang is
// done it waits for these to end, so that names do not depend on who comes first.
// Settled says that they have, and have sent their outputs.
func (s *Service) earlierNodes(ctx context.Context, run *hostRun) (earlier []projection.Place, settled bool, _ error) {
	if run.node == 0 {
		return nil, true, nil
	}
	woken, stop := s.pool.Clusters.Watch(run.record.ID.Cluster)
	defer stop()
	for {
		var wait bool
		earlier, settled = nil, false
		s.pool.Replica.View(func(state *projection.State) {
			j := state.Job(run.record.ID)
			if j == nil || j.Attempt == nil || run.node >= len(j.Attempt.Nodes) {
				return
			}
			settled = true
			for _, node := range j.Attempt.Nodes[:run.node] {
				earlier, settled = append(earlier, node.Place), settled && node.Claim == nil && !node.Artifacts.Unsent
				wait = wait || node.Claim != nil && j.Attempt.Stop != nil && j.Attempt.Stop.Cause == events.CauseDone
			}
		})
		if !wait {
			return earlier, settled, nil
		}
		select {
		case <-woken:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

// placeNodes plans the nodes' outputs, in order. The record gives the paths of a node that has none of its own.
func (s *Service) placeNodes(ctx context.Context, plan *manifest.Plan, record *projection.Record, nodes []projection.Place) ([]api.OutputFile, error) {
	all := []api.OutputFile{}
	for i, node := range nodes {
		if node.Artifacts.Outputs == "" {
			continue
		}
		var spec *events.JobSpec
		if node.Paths != nil {
			spec = node.Paths.Spec()
		} else {
			spec = new(record.ExpandedNode(i))
		}
		files, err := s.place(ctx, plan, i, spec, filestore.Key{Owner: record.Origin.Owner, Digest: node.Artifacts.Outputs})
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

func (s *Service) place(ctx context.Context, plan *manifest.Plan, node int, spec *events.JobSpec, outputs filestore.Key) ([]api.OutputFile, error) {
	index, err := s.store.Index(ctx, outputs)
	var files []api.OutputFile
	if err == nil {
		files, err = plan.Add(node, spec, index.Manifest)
	}
	if err != nil {
		return nil, fileProblem(outputs, err)
	}
	return files, nil
}

// write has an agent write files on the submitter's side.
func (s *Service) write(ctx context.Context, agent events.HostName, owner events.UserName, files []api.OutputFile) (hostapi.Delivery, error) {
	return hostcall.Ask[hostapi.Delivery](ctx, &s.lines, hostcall.Question{
		Host: agent, Call: hostapi.Call{Files: &hostapi.FilesCall{Owner: owner, Write: true}},
		Send: func(w io.Writer) error { return s.sendOutputs(ctx, w, owner, files) },
	}, nil)
}

func (s *Service) sendOutputs(ctx context.Context, w io.Writer, owner events.UserName, files []api.OutputFile) error {
	lines := json.NewEncoder(w)
	for _, file := range files {
		if err := lines.Encode(file); err != nil {
			return err
		}
		if file.Size == 0 {
			continue
		}
		key := filestore.Key{Owner: owner, Digest: file.Digest}
		content, size, err := s.store.Recall(ctx, key)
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
	return lines.Encode(nil)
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

func (s *Service) outputsFetched(c *routing.Call, in *outputsInput) (api.Changed, error) {
	record, err := s.pool.Record(c.Ctx, s.pool.Now(), in.ID)
	if err == nil {
		err = c.Caller.ReadsOutputOf(in.ID, record.Origin.Owner)
	}
	if err != nil {
		return api.Changed{}, err
	}
	result, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{Outputs: []rules.Outputs{{Job: in.ID}}})
	if result.Count > 0 {
		s.spare(record.Origin.Owner, record.History().Nodes)
	}
	return api.Changed{Count: result.Count, Seq: result.Seq}, err
}

func (s *Service) spare(owner events.UserName, nodes []projection.Place) {
	for _, node := range nodes {
		s.store.Spare(filestore.Key{Owner: owner, Digest: node.Artifacts.Outputs})
	}
}
