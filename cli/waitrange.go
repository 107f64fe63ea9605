package cli

import (
	"context"
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// waitedRange is how the jobs of a range ended.
type waitedRange struct {
	Jobs      events.Target `json:"jobs"`
	Succeeded int           `json:"succeeded"`
	Failed    int           `json:"failed"`
	Removed   int           `json:"removed"`
}

// awaitRange returns what to say once all of a range's jobs have finished.
func (w *waited) awaitRange(ctx context.Context, client *sdk.Client, target events.Target) (string, error) {
	for {
		left, err := client.Ranges(ctx, sdk.JobFilter{Job: target, States: inQueue()})
		if err != nil {
			return "", err
		} else if len(left) == 0 {
			break
		}
		// Jobs start in order, so few are left once the last has ended.
		if _, err := client.WaitJob(ctx, left[len(left)-1].Target().Last()); err != nil {
			return "", err
		}
	}
	ended := waitedRange{Jobs: target}
	for state, n := range map[events.JobState]*int{api.Succeeded: &ended.Succeeded, api.Failed: &ended.Failed, events.Removed: &ended.Removed} {
		ranges, err := client.Ranges(ctx, sdk.JobFilter{Job: target, States: []events.JobState{state}})
		if err != nil {
			return "", err
		}
		for _, jobs := range ranges {
			*n += jobs.Count
		}
	}
	w.Ranges, w.Succeeded = append(w.Ranges, ended), w.Succeeded && ended.Failed+ended.Removed == 0
	return fmt.Sprintf("%s are done: %s.", target, standing(api.Cluster{Completed: ended.Succeeded + ended.Failed, Failed: ended.Failed, Removed: ended.Removed})), nil
}
