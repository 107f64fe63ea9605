package pool

import (
	"iter"
	"sync"
)

// Waiters wakes the long polls that a commit concerns, and no others.
type Waiters[K comparable] struct {
	mu   sync.Mutex
	open map[K]map[chan struct{}]struct{}
}

// Watch returns a channel that has a value whenever key was woken since the
// last receive. To miss nothing, watch first and then read the state.
func (w *Waiters[K]) Watch(key K) (woken <-chan struct{}, stop func()) {
	bell := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open == nil {
		w.open = map[K]map[chan struct{}]struct{}{}
	}
	if w.open[key] == nil {
		w.open[key] = map[chan struct{}]struct{}{}
	}
	w.open[key][bell] = struct{}{}
	return bell, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.open[key], bell); len(w.open[key]) == 0 {
			delete(w.open, key)
		}
	}
}

// Wake never blocks.
func (w *Waiters[K]) Wake(keys iter.Seq[K]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.open) == 0 {
		return
	}
	for key := range keys {
		for bell := range w.open[key] {
			select {
			case bell <- struct{}{}:
			default:
			}
		}
	}
}
