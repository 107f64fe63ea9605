package projection

import (
	"iter"

	"github.com/roost-sched/roost/events"
)

// recent lists items by their last change, so that any number of readers can
// each catch up at the cost of what changed.
type recent[T any] struct {
	newest *link[T]
}

type link[T any] struct {
	item         *T
	changed      events.Seq
	newer, older *link[T]
}

func (r *recent[T]) touch(l *link[T], item *T, seq events.Seq) {
	r.drop(l)
	*l = link[T]{item: item, changed: seq, older: r.newest}
	if r.newest != nil {
		r.newest.newer = l
	}
	r.newest = l
}

func (r *recent[T]) drop(l *link[T]) {
	if l.older != nil {
		l.older.newer = l.newer
	}
	if l.newer != nil {
		l.newer.older = l.older
	} else if r.newest == l {
		r.newest = l.older
	}
	l.newer, l.older = nil, nil
}

func (r *recent[T]) after(seq events.Seq) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for l := r.newest; l != nil && l.changed > seq && yield(l.item); l = l.older { //nolint:revive // The condition does the work.
		}
	}
}
