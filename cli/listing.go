package cli

import (
	"iter"

	"github.com/roost-sched/roost/internal/table"
)

// screenful is how many rows of jobs are shown unasked.
const screenful = 50

// listing is how a list is shown as a table.
type listing[T any] struct {
	header []string
	row    func(T) []any
	// none is said in place of an empty table.
	none string
}

// print shows the items as the session asks: as a table, or as JSON.
func (l listing[T]) print(s *session, items iter.Seq2[T, error]) error {
	if s.json {
		return printList(s.stdout, "items", items)
	}
	rows, empty := table.New(s.stdout, l.header...), true
	for item, err := range items {
		if err != nil {
			return err
		}
		rows.Row(l.row(item)...)
		empty = false
	}
	if empty {
		s.notef("%s", l.none)
		return nil
	}
	return rows.Flush()
}

// each yields a slice's items as a list that cannot fail.
func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// where yields the items that keep accepts, and any error.
func where[T any](items iter.Seq2[T, error], keep func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || keep(item)) && !yield(item, err) {
				return
			}
		}
	}
}

// first yields at most n items, and sets *more if there are others.
func first[T any](items iter.Seq2[T, error], n int, more *bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		left := n
		for item, err := range items {
			if left--; left < 0 && err == nil {
				*more = true
				return
			}
			if !yield(item, err) {
				return
			}
		}
	}
}
