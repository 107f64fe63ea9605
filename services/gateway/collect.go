package gateway

import (
	"context"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/filestore"
)

func (g *gateway) retention() (r filestore.Retention) {
	g.Replica.View(func(state *projection.State) {
		r = filestore.RetentionOf(&state.Config)
	})
	return r
}

// collectFiles deletes the stored files that nobody needs, until ctx ends.
// Every gateway does, and they need not take turns.
func (g *gateway) collectFiles(ctx context.Context) {
	for last := time.Now(); ; {
		// The configuration may change, so the wait is not one long sleep.
		period := min(g.retention().Unused/4, time.Hour)
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(period, time.Second)):
		}
		if time.Since(last) < period {
			continue
		}
		deleted, err := g.files.Collect(ctx, g.filesInUse)
		if last = time.Now(); err != nil && ctx.Err() == nil {
			g.Logger.Warn("cannot collect unused files", "error", err)
		} else if deleted > 0 {
			g.Logger.Debug("collected unused files", "files", deleted)
		}
	}
}

// filesInUse returns what the live jobs name.
func (g *gateway) filesInUse(ctx context.Context) (filestore.Roots, error) {
	// A gateway that lags would miss the newest jobs.
	if _, err := g.reachEnd(ctx); err != nil {
		return nil, err
	}
	roots := filestore.Roots{}
	// Specs never change and are slow to unpack, so that happens outside the lock.
	specs := map[*projection.Spec]events.UserName{}
	g.Replica.View(func(state *projection.State) {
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
