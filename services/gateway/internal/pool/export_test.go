package pool

// Keys returns how many keys are watched.
func (w *Waiters[K]) Keys() int { return len(w.open) }
