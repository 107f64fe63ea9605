package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// artifactsOf finds what a node left in an attempt before its job's latest.
// Only the log remembers that, so this reads it from the job's submission on.
func (s *Service) artifactsOf(ctx context.Context, record *projection.Record, attempt, node int) (found events.Artifacts, _ error) {
	from, err := s.pool.Journal.Seek(ctx, record.Origin.Seq)
	if err != nil {
		return found, problem.LogUnavailable(ctx, err)
	}
	mention, starts := fmt.Appendf(nil, `"job":"%s"`, record.ID), 0
	err = s.pool.Journal.Read(ctx, from, func(commit *journal.Commit) error {
		for line := range commit.Lines() {
			if !bytes.Contains(line, mention) {
				continue
			}
			var event events.Event
			if err := json.Unmarshal(line, &event); err != nil {
				return err
			}
			if d, ok := event.Data.(*events.ClaimActivated); ok && d.Node == 0 {
				starts++
			}
			if d, ok := event.Data.(*events.ClaimDeactivated); ok && d.Node == node && starts == attempt {
				found = d.Artifacts
			} else if d, ok := event.Data.(*events.OutputsSent); ok && d.Node == node && starts == attempt {
				found = d.Artifacts
			} else if starts <= attempt {
				continue
			}
			if !found.Unsent || starts > attempt {
				return pool.ErrEnough
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, pool.ErrEnough) {
		return found, problem.LogUnavailable(ctx, err)
	}
	return found, nil
}
