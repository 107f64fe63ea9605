package logfeed

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// patience is how long an answer waits for a log that is being written.
const patience = 3 * time.Second

// Cluster yields all entries of a cluster so far, written or not, some at a time.
func (f *Feed) Cluster(ctx context.Context, origin *projection.Origin, each func([]api.JobLogEntry) error) error {
	if !origin.Logged {
		return nil
	}
	return f.read(ctx, origin.Seq, func(applied *replica.Applied) error {
		for _, notes := range applied.Effects.LogNotes {
			for i := range notes {
				if err := yieldNote(&notes[i], origin.ID, each); err != nil {
					return err
				}
			}
		}
		if applied.State.Cluster(origin.ID) == nil {
			return errEnough
		}
		return nil
	})
}

func yieldNote(note *projection.LogNote, cluster events.ClusterID, each func([]api.JobLogEntry) error) (err error) {
	const some = 1000
	for skip := 0; note.Job.Cluster == cluster && skip < note.Count && err == nil; skip += some {
		err = each(note.Entries(skip, some))
	}
	return err
}

// Idle reports that no log is behind or has failed, so that [Feed.Await] has nothing to do.
func (f *Feed) Idle() (idle bool) {
	f.replica.View(func(state *projection.State) {
		f.mu.Lock()
		defer f.mu.Unlock()
		idle = len(f.failures) == 0 && len(state.LogDebts(func(*projection.LogDebt) bool { return true })) == 0
	})
	return idle
}

// Await waits a little for the logs of a cluster's owner to have all that has
// happened so far, so that a script can read them as its next step. It returns
// what the user should know if the cluster's log falls short.
func (f *Feed) Await(ctx context.Context, origin *projection.Origin) (warning string) {
	if !origin.Logged {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for now := f.replica.Seq(); ; {
		changed := f.replica.Changed()
		pending, stranded := f.owed(origin, now)
		if !pending {
			f.mu.Lock()
			defer f.mu.Unlock()
			return cmp.Or(f.failures[origin.ID], stranded)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "the job event log is still being written"
		}
	}
}

// owed reports whether an agent has entries up to an event still to write, and
// describes those that wait for an agent.
func (f *Feed) owed(origin *projection.Origin, upTo events.Seq) (pending bool, stranded string) {
	f.replica.View(func(state *projection.State) {
		for _, debt := range state.LogDebts(func(d *projection.LogDebt) bool {
			return d.Owner == origin.Owner && d.Next.Seq <= upTo && d.Last >= origin.Seq && (d.Cluster == 0 || d.Cluster == origin.ID)
		}) {
			if writer := state.Host(debt.Writer); debt.Stall != "" {
				stranded = debt.Stall
			} else if writer != nil && !writer.Absent {
				pending = true
			} else {
				stranded = fmt.Sprintf("no agent that can write the job event log is running: start one where the file is "+
					"(roost agent --cpus 0), or write it later with roost fetch %d", origin.ID)
			}
		}
	})
	return pending, stranded
}
