package files

import (
	"context"
	"math"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func (s *Service) retention() (r filestore.Retention) {
	disk := int64(math.MaxInt64)
	if fs := new(syscall.Statfs_t); syscall.Statfs(s.dataDir, fs) == nil && fs.Blocks > 0 {
		disk = int64(fs.Blocks) * fs.Bsize
	}
	s.pool.Replica.View(func(state *projection.State) { r = filestore.RetentionOf(&state.Config, disk) })
	return r
}

// Collect deletes the stored files that nobody needs, and the chunks of crashed
// uploads, until ctx ends. Every gateway does, and they need not take turns.
func (s *Service) Collect(ctx context.Context) {
	// An upload that this server's last run was storing is dead. Any other has had its time by then.
	const afterStart, silence = 3 * time.Second, 2 * uploadStall
	started := time.Now()
	if transport.Sleep(ctx, min(afterStart, s.retention().Unused)) != nil {
		return
	}
	s.purgeOrphans(ctx, started)
	for last := started; ; {
		// The configuration may change, so the wait is not one long sleep.
		unused := s.retention().Unused
		period := min(unused/4, time.Hour)
		if transport.Sleep(ctx, min(period, time.Second)) != nil {
			return
		}
		if time.Since(last) < period {
			continue
		}
		deleted, err := s.store.Collect(ctx)
		if err != nil && ctx.Err() == nil {
			s.logger.Warn("cannot collect unused files", "error", err)
		} else if deleted > 0 {
			s.logger.Debug("collected unused files", "files", deleted)
		}
		s.purgeOrphans(ctx, time.Now().Add(-min(max(unused, afterStart), silence)))
		last = time.Now()
	}
}

func (s *Service) purgeOrphans(ctx context.Context, silentSince time.Time) {
	if purged, err := s.pool.Journal.Files().PurgeOrphans(ctx, silentSince); err != nil && ctx.Err() == nil {
		s.logger.Warn("cannot collect the chunks of crashed uploads", "error", err)
	} else if purged > 0 {
		s.logger.Info("collected the chunks of crashed uploads", "uploads", purged)
	}
}

// filesInUse returns what the live jobs and the debts name.
func (s *Service) filesInUse(ctx context.Context) (filestore.Roots, error) {
	// A gateway that lags would miss the newest jobs.
	if _, err := s.pool.ReachEnd(ctx); err != nil {
		return nil, err
	}
	roots := filestore.Roots{}
	// Specs never change and are slow to unpack, so that happens outside the lock.
	specs := map[*projection.Spec]events.UserName{}
	s.pool.Replica.View(func(state *projection.State) {
		for debt := range state.OutputDebts(events.JobID{}) {
			for _, node := range debt.Nodes {
				roots.AddArtifacts(debt.Owner, node.Artifacts)
				roots.AddManifest(debt.Owner, node.Written)
			}
		}
		for j := range state.Jobs(events.JobID{}) {
			owner := j.Origin.Owner
			specs[j.Spec] = owner
			for _, node := range j.History().Nodes {
				roots.AddArtifacts(owner, node.Artifacts)
			}
			for _, saved := range j.History().Saved {
				roots.AddManifest(owner, saved)
			}
			if j.Attempt != nil {
				for i := range j.Attempt.Nodes {
					roots.AddArtifacts(owner, j.Attempt.Nodes[i].Artifacts)
					roots.AddManifest(owner, j.Attempt.Nodes[i].Written)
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
