package condor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// prio is condor_prio.
type prio struct {
	*call
	selection
	all bool
	// adjust gives a job's new priority.
	adjust func(old int) int
}

func unfinished() []events.JobState {
	return []events.JobState{events.Idle, events.Running, events.Suspended, events.Held}
}

func isNumber(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return err == nil
}

func declarePrio(c *call, flags *flagSet) action {
	p := &prio{call: c}
	flags.isWord = isNumber
	flags.toggle("a|ll", "all of your jobs, or for an admin everyone's", &p.all)
	flags.on("p", "N", "set the priority, where +N and -N adjust it", func(operands []string) error {
		n, err := strconv.Atoi(operands[0])
		if p.adjust = func(int) int { return n }; err != nil {
			return fmt.Errorf("%q is not a whole number", operands[0])
		}
		return nil
	})
	return p.run
}

func (p *prio) run(ctx context.Context, words []string) error {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil && !isID(word) {
			p.adjust = func(old int) int { return old + n }
		} else if err := p.add(word); err != nil {
			return err
		}
	}
	if p.adjust == nil || p.all == p.namesSome() {
		return errors.New("give +N, -N or -p N, and either the jobs or -a")
	}
	if err := p.connect(); err != nil {
		return err
	}
	if _, err := p.confine(ctx, &p.selection); err != nil {
		return err
	}
	byPriority := map[int][]events.JobID{}
	for job, err := range p.jobs(ctx, &p.selection, sdk.JobFilter{States: unfinished()}) {
		if err != nil {
			return err
		}
		priority := p.adjust(job.Priority)
		byPriority[priority] = append(byPriority[priority], job.ID)
	}
	if len(byPriority) == 0 && len(p.targets) > 0 {
		return errors.New("no such job is in the queue")
	}
	for _, priority := range slices.Sorted(maps.Keys(byPriority)) {
		targets, err := p.condense(ctx, byPriority[priority])
		if err == nil {
			_, err = p.editEach(ctx, targets, api.JobEdit{Priority: &priority})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
