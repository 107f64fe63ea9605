package pool

import (
	"context"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
)

// Writer changes the pool, through the controller.
type Writer struct {
	Bus *bus.Client
	Log *Log
}

// Do has the controller carry out a command for a caller, and returns once the replica holds it.
func (w *Writer) Do(ctx context.Context, by api.Identity, command *rules.Command) (rules.Result, error) {
	command.By = rules.Caller(by)
	result, err := w.Bus.Do(ctx, command)
	if err != nil {
		return result, err
	}
	return result, w.Log.Await(ctx, result.Seq)
}
