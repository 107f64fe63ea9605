package controller_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/controller"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func kindOf(err error) rules.Kind {
	if refusal, ok := errors.AsType[*rules.Error](err); ok {
		return refusal.Kind
	}
	return ""
}

// insist repeats a command while no controller takes it, as any client does.
func (r *rig) insist(c *rules.Command) (result rules.Result, err error) {
	for try := 0; try == 0 || kindOf(err) == rules.Unavailable && try < 1000; try++ {
		result, err = r.remote.Do(r.t.Context(), c)
	}
	return result, err
}

func setLimit(name events.LimitName) *rules.Command {
	return &rules.Command{By: rules.Server(), SetLimit: &events.LimitSet{Name: name, Limit: 1}}
}

func TestAPanicFailsItsCommandAndLeavesNothingOfIt(t *testing.T) {
	var tries atomic.Int32
	r := newRig(t, func(config *controller.Config) {
		config.AfterCommand(func(_ *rules.Tx, c *rules.Command) {
			if c.SetLimit != nil && c.SetLimit.Name == "bad" {
				tries.Add(1)
				panic("a fault")
			}
		})
	})
	before, err := r.insist(setLimit("before"))
	r.must(err)
	for range 3 {
		if _, err := r.insist(setLimit("bad")); kindOf(err) != rules.Failed {
			t.Errorf("got %v", err)
		}
	}
	after, err := r.insist(setLimit("after"))
	r.must(err)
	r.must(r.replica.Wait(t.Context(), after.Seq))
	r.replica.View(func(state *projection.State) {
		for name, want := range map[events.LimitName]bool{"before": true, "bad": false, "after": true} {
			if _, set := state.LimitSize(name); set != want {
				t.Errorf("the limit %s is set: %t", name, set)
			}
		}
	})
	if tries.Load() != 1 || after.Seq <= before.Seq {
		t.Errorf("it was tried %d times, and the log went from %d to %d", tries.Load(), before.Seq, after.Seq)
	}
}
