package policy

import "container/heap"

// line gives the first of some items while their keys change, at less than the
// cost of sorting them. Its exported methods are those of [heap.Interface].
type line[T any] struct {
	items  []T
	before func(a, b T) bool
}

func (l *line[T]) first() T { return l.items[0] }

// update puts the first item where it now belongs, or drops it.
func (l *line[T]) update(keep bool) {
	if keep {
		heap.Fix(l, 0)
	} else {
		heap.Pop(l)
	}
}

func (l *line[T]) Len() int           { return len(l.items) }
func (l *line[T]) Less(i, j int) bool { return l.before(l.items[i], l.items[j]) }
func (l *line[T]) Swap(i, j int)      { l.items[i], l.items[j] = l.items[j], l.items[i] }
func (l *line[T]) Push(item any)      { l.items = append(l.items, item.(T)) }

func (l *line[T]) Pop() any {
	last := l.items[len(l.items)-1]
	l.items = l.items[:len(l.items)-1]
	return last
}
