package projection

import "slices"

// maxShifts is how often one event moves a queue's jobs along. Past that the
// queue is loose: jobs are only appended, and [State.tidy] sorts it once.
const maxShifts = 64

func (s *State) loose(q *Queue) bool { return len(s.looseQueues) > 0 && s.shifts[q] >= maxShifts }

func (s *State) shift(q *Queue) {
	if s.shifts == nil {
		s.shifts = map[*Queue]int{}
	}
	if s.shifts[q]++; s.shifts[q] == maxShifts {
		s.looseQueues = append(s.looseQueues, q)
	}
}

func (s *State) insertQueued(q *Queue, j *Job) {
	at := len(q.Jobs)
	if !s.loose(q) {
		if at, _ = slices.BinarySearchFunc(q.Jobs, j, compareJobs); at < len(q.Jobs) {
			s.shift(q)
		}
	}
	if q.Jobs = slices.Insert(q.Jobs, at, j); len(q.Jobs) > 1 {
		q.first[0] = nil
	}
}

func (s *State) deleteQueued(q *Queue, j *Job) {
	if s.loose(q) {
		return
	}
	at, _ := slices.BinarySearchFunc(q.Jobs, j, compareJobs)
	if at > 0 {
		s.shift(q)
	}
	q.Jobs = Cut(q.Jobs, at)
}

// tidy puts the loose queues back in order.
func (s *State) tidy() {
	for _, q := range s.looseQueues {
		q.Jobs = slices.DeleteFunc(q.Jobs, func(j *Job) bool { return j.Queue != q })
		slices.SortFunc(q.Jobs, compareJobs)
		q.Jobs = slices.Compact(q.Jobs)
	}
	s.looseQueues, s.shifts = nil, nil
}

// Cut deletes one item. Items mostly leave near the front, so it moves the shorter side.
func Cut[T any](items []T, at int) []T {
	if at >= len(items)/2 {
		return slices.Delete(items, at, at+1)
	}
	copy(items[1:], items[:at])
	clear(items[:1])
	return items[1:]
}
