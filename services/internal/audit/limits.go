package audit

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
)

// millionths is an amount of a limit, in which fractions add up exactly.
type millionths int64

func exactly(amount events.Amount) millionths {
	return millionths(math.Round(float64(min(amount, 1e12)) * 1e6))
}

func (m millionths) amount() events.Amount { return events.Amount(m) / 1e6 }

type limits struct {
	// A size comes from the first of these that has one.
	set, configured, defaults map[events.LimitName]events.Amount

	inUse map[events.LimitName]millionths
}

func (l *limits) configure(config *events.PoolConfig) {
	for name := range l.set {
		before, was := l.configured[name]
		if now, is := config.Limits[name]; now != before || is != was {
			delete(l.set, name)
		}
	}
	l.configured, l.defaults = config.Limits, config.LimitDefaults
}

func (l *limits) size(name events.LimitName) (size events.Amount, limited bool) {
	if size, ok := l.set[name]; ok {
		return size, true
	}
	if size, ok := l.configured[name]; ok {
		return size, true
	}
	if dot := strings.IndexByte(string(name), '.'); dot >= 0 {
		if size, ok := l.defaults[name[:dot]]; ok {
			return size, true
		}
	}
	size, limited = l.defaults[""]
	return size, limited
}

// take holds what a match records, which must be all that its job asked for.
func (l *limits) take(job events.JobID, asked, taken map[events.LimitName]events.Amount) error {
	if len(asked)+len(taken) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if exactly(taken[name]) < exactly(asked[name]) {
			return fmt.Errorf("job %s asks for %v of %s, and its match takes %v", job, asked[name], name, taken[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		l.inUse[name] += exactly(taken[name])
		if size, limited := l.size(name); taken[name] < 0 || limited && taken[name] > 0 && l.inUse[name] > exactly(size) {
			return fmt.Errorf("job %s takes %v of %s, which puts %v in use, and the limit is %v", job, taken[name], name, l.inUse[name].amount(), size)
		}
	}
	return nil
}

func (l *limits) give(taken map[events.LimitName]events.Amount) {
	for name, amount := range taken {
		if l.inUse[name] -= exactly(amount); l.inUse[name] == 0 {
			delete(l.inUse, name)
		}
	}
}
