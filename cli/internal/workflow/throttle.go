package workflow

import (
	"container/heap"
	"time"
)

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

func (r *runner) enqueue(t *task) {
	if r.enter(t, stageReady); t.Service {
		r.services = append(r.services, t)
		return
	}
	if r.waiting[t.Category] == nil {
		r.waiting[t.Category] = new(line)
	}
	r.arrivals++
	arrival := r.arrivals
	if t.try == 0 && r.settings.depthFirst && len(t.in) > 0 || t.try > 0 && r.settings.retryFirst {
		arrival = -arrival
	}
	heap.Push(r.waiting[t.Category], place{t, arrival})
}

// nextToSubmit takes the first of the waiting tasks that the limits allow, or returns nil.
func (r *runner) nextToSubmit() *task {
	if len(r.services) > 0 {
		t := r.services[0]
		r.services = r.services[1:]
		return t
	}
	reached := func(n, limit int) bool { return limit > 0 && n >= limit }
	r.delayed = len(r.waiting) > 0 && time.Now().Before(r.nextSubmission)
	if r.delayed || reached(r.queuedNodes(), r.settings.maxJobs) || reached(r.idleJobs, r.settings.maxIdle) {
		return nil
	}
	var best *line
	for category, l := range r.waiting {
		if !reached(r.inCategory[category], r.MaxJobs[category]) && (best == nil || (*l)[0].before((*best)[0])) {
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
	r.nextSubmission = time.Now().Add(time.Duration(r.settings.submitDelay) * time.Second)
	return t
}
