package files

import (
	"context"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

func retention(of *replica.Replica) (r filestore.Retention) {
	of.View(func(state *projection.State) {
		r = filestore.RetentionOf(&state.Config)
	})
	return r
}

// Collect deletes the stored files that nobody needs, until ctx ends.
// Every gateway does, and they need not take turns.
func (s *Service) Collect(ctx context.Context) {
	for last := time.Now(); ; {
		// The configuration may change, so the wait is not one long sleep.
		period := min(retention(s.pool.Replica).Unused/4, time.Hour)
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(period, time.Second)):
		}
		if time.Since(last) < period {
			continue
		}
		deleted, err := s.store.Collect(ctx, s.filesInUse)
		if last = time.Now(); err != nil && ctx.Err() == nil {
			s.logger.Warn("cannot collect unused files", "error", err)
		} else if deleted > 0 {
			s.logger.Debug("collected unused files", "files", deleted)
		}
	}
}

// filesInUse returns what the live jobs name.
func (s *Service) filesInUse(ctx context.Context) (filestore.Roots, error) {
	// A gateway that lags would miss the newest jobs.
	if _, err := s.pool.ReachEnd(ctx); err != nil {
		return nil, err
	}
	roots := filestore.Roots{}
	// Specs never change and are slow to unpack, so that happens outside the lock.
	specs := map[*projection.Spec]events.UserName{}
	s.pool.Replica.View(func(state *projection.State) {
		for j := range state.Jobs(events.JobID{}) {
			owner := j.Origin.Owner
			specs[j.Spec] = owner
			for _, node := range j.History().Nodes {
				roots.AddArtifacts(owner, node.Artifacts)
			}
			if j.Attempt != nil {
				for i := range j.Attempt.Nodes {
					roots.AddArtifacts(owner, j.Attempt.Nodes[i].Artifacts)
				}
			}
		}
	})
	for spec, owner := range specs {
		for _, part := range spec.Parts() {
			roots.AddManifest(owner, part.Inputs)
		}
	}
	return roots, nil
}
