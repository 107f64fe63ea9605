package policy

// heap yields items in order while their keys change, at less than the cost of
// sorting them when only the first few are wanted.
type heap[T any] struct {
	items []T
	first func(a, b T) bool
}

func (h *heap[T]) order() {
	for i := len(h.items)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

// update puts the top item where it now belongs, or drops it.
func (h *heap[T]) update(keep bool) {
	if !keep {
		last := len(h.items) - 1
		h.items[0] = h.items[last]
		h.items = h.items[:last]
	}
	h.sink(0)
}

func (h *heap[T]) sink(i int) {
	for child := 2*i + 1; child < len(h.items); i, child = child, 2*child+1 {
		if child+1 < len(h.items) && h.first(h.items[child+1], h.items[child]) {
			child++
		}
		if !h.first(h.items[child], h.items[i]) {
			return
		}
		h.items[i], h.items[child] = h.items[child], h.items[i]
	}
}
