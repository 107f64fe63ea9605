package projection

import (
	"slices"

	"github.com/roost-sched/roost/events"
)

// vacancy is how many admitted jobs have left a cluster that has max_running or max_idle. With none, a job has only changed its state.
type vacancy struct {
	cluster *Cluster
	count   int
}

// Throttled reports whether the jobs wait for earlier ones of their cluster to finish.
func (j *Job) Throttled() bool {
	own := j.Cluster.own
	return own != nil && own.Admitted > 0 && j.ID.Proc >= own.Admitted
}

func (s *State) noteVacancies(left *Job) {
	own := left.Cluster.progress()
	count := max(min(left.Count, own.Admitted-left.ID.Proc), 0)
	if count > 0 {
		s.vacancies = append(s.vacancies, vacancy{left.Cluster, count})
	}
	if limit := &own.IdleCap; limit.Most > 0 {
		limit.Beyond -= left.Count - count
	}
}

// fillVacancies waits for the end of an event, or the removal of a cluster would admit its jobs a few at a time.
func (s *State) fillVacancies() {
	for _, v := range s.vacancies {
		own := v.cluster.progress()
		v.count = own.admissions(v.count)
		var admitted []*Job
		for j := range s.Jobs(events.JobID{Cluster: v.cluster.ID, Proc: own.Admitted}) {
			if j.Cluster != v.cluster || v.count == 0 {
				break
			}
			from := max(j.ID.Proc, own.Admitted)
			count := min(v.count, j.ID.Proc+j.Count-from)
			own.Admitted, v.count, admitted = from+count, v.count-count, append(admitted, j)
		}
		s.refile(slices.Values(admitted))
	}
	s.vacancies = nil
}
