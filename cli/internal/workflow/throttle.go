package workflow

import "container/heap"

// place is a task that waits to be submitted.
type place struct {
	*task
	arrival int
}

func (p place) before(other place) bool {
	if p.Priority != other.Priority {
		return p.Priority > other.Priority
	}
	return p.arrival < other.arrival
}

// line is a heap of one category's places.
type line []place

func (l *line) Len() int           { return len(*l) }
func (l *line) Less(i, j int) bool { return (*l)[i].before((*l)[j]) }
func (l *line) Swap(i, j int)      { (*l)[i], (*l)[j] = (*l)[j], (*l)[i] }
func (l *line) Push(p any)         { *l = append(*l, p.(place)) } // Only enqueue pushes.

func (l *line) Pop() any {
	*l = (*l)[:len(*l)-1]
	return nil
}

func (b *jobBook) enqueue(t *task) {
	if b.waiting[t.Category] == nil {
		b.waiting[t.Category] = new(line)
	}
	b.arrivals++
	heap.Push(b.waiting[t.Category], place{t, b.arrivals})
}

// nextToSubmit takes the first of the waiting tasks that the limits allow, or returns nil.
func (r *runner) nextToSubmit() *task {
	if r.Options.MaxJobs > 0 && len(r.active) >= r.Options.MaxJobs {
		return nil
	}
	var best *line
	for category, l := range r.waiting {
		limit := r.MaxJobs[category]
		if (limit == 0 || r.inCategory[category] < limit) && (best == nil || (*l)[0].before((*best)[0])) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	t := (*best)[0].task
	if heap.Pop(best); best.Len() == 0 {
		delete(r.waiting, t.Category)
	}
	return t
}
