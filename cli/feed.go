package cli

import (
	"context"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// feed follows events into a channel, for a loop that also has timers to watch.
type feed struct {
	// events is closed once err is set.
	events chan events.Event
	err    error
	cancel context.CancelFunc
}

func startFeed(ctx context.Context, client *sdk.Client, filter sdk.EventFilter) *feed {
	f := &feed{events: make(chan events.Event, 256)}
	ctx, f.cancel = context.WithCancel(ctx)
	go func() {
		defer close(f.events)
		for event, err := range client.Follow(ctx, filter) {
			// An event of a newer Roost has its number and no data, and is passed on as such.
			if f.err = err; event.Seq == 0 {
				return
			}
			f.events <- event
		}
	}()
	return f
}

func (f *feed) stop() {
	f.cancel()
	for open := true; open; {
		_, open = <-f.events
	}
}
