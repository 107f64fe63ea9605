package files

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (s *Service) checkpointRoutes() []routing.Route {
	return []routing.Route{routing.Answers(routing.Operation{
		Pattern: "POST /v1/hosts/{name}/runs/{run}/checkpoint", ID: "checkpoint", Summary: "Make a run's stored files its job's checkpoint",
		Who: routing.Agents, Waits: true,
	}, s.checkpoint)}
}

type checkpointInput struct {
	RunInput
	Checkpoint hostapi.Checkpoint `body:"open"`
}

// checkpoint lets only one that is whole in the store take the place of the last.
func (s *Service) checkpoint(c *routing.Call, in *checkpointInput) (none struct{}, _ error) {
	run, err := s.runOf(c, &in.RunInput)
	if err != nil {
		return none, err
	}
	var saved digest
	if err := saved.UnmarshalText([]byte(in.Checkpoint.Saved)); err != nil {
		return none, problem.Invalid("saved", "%v", err)
	}
	key := filestore.Key{Owner: run.spec.Owner, Digest: saved.Digest}
	taken := &rules.Checkpoint{HostRun: rules.HostRun{Host: in.Name, Run: events.Seq(in.Run)}, Checkpoint: hostapi.Checkpoint{Number: in.Checkpoint.Number, Saved: key.Digest}}
	if taken.Bytes, err = s.store.Whole(c.Ctx, key); err != nil {
		return none, fileProblem(key, err)
	}
	if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{Checkpoint: taken}); err != nil {
		return none, err
	}
	// A sweep that began before the event does not know that the job needs these files. If it has taken one, the host sends that again.
	if err := s.store.Renew(c.Ctx, key); err != nil {
		return none, fileProblem(key, err)
	}
	s.store.Spare(key)
	s.supersedeSaved(&run.record)
	return none, nil
}

// supersedeSaved has what a job had saved deleted, unless it is still needed.
func (s *Service) supersedeSaved(r *projection.Record) {
	for _, saved := range r.History().Saved {
		s.store.Supersede(filestore.Key{Owner: r.Origin.Owner, Digest: saved})
	}
}

// eachSaved names the contents that a job in the queue will go on from.
func (s *Service) eachSaved(ctx context.Context, r *projection.Record, visit func(digest events.Digest, name string, onlyCopy bool)) error {
	if r.State.Finished() {
		return nil
	}
	for _, saved := range r.History().Saved {
		key := filestore.Key{Owner: r.Origin.Owner, Digest: saved}
		index, err := s.store.Index(ctx, key)
		if errors.Is(err, filestore.ErrNotFound) {
			continue // The job has taken another meanwhile.
		} else if err != nil {
			return fileProblem(key, err)
		}
		visit(saved, "list of checkpoint files", true)
		for tree, e := range index.Manifest.Entries() {
			visit(e.Digest, "checkpoint: "+path.Join(tree, string(e.Path)), true)
		}
	}
	return nil
}

// FreeCheckpoints deletes those that no job will go on from, until ctx ends. Each round reads the whole store's list, so it takes at most a tenth of the time.
func (s *Service) FreeCheckpoints(ctx context.Context) {
	for pause := time.Second; transport.Sleep(ctx, pause) == nil; {
		began := time.Now()
		if err := s.store.DropSuperseded(ctx); err != nil && ctx.Err() == nil {
			s.logger.Warn("cannot delete old checkpoints", "error", err)
		}
		pause = max(time.Second, 9*time.Since(began))
	}
}
