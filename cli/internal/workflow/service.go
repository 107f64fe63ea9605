package workflow

// A SERVICE node runs beside the others. It is submitted first and whatever the
// limits, its result counts for nothing, and it is removed once they have ended.

func (sc *scope) service(s *statement) {
	n := sc.declare(s)
	if sc.spliced {
		s.failf("a splice cannot have a SERVICE node")
	} else if n.Done {
		s.failf("a SERVICE node always runs, so it cannot be DONE")
	}
	n.Service, sc.Services = true, append(sc.Services, n)
	sc.apart = append(sc.apart, n)
}

// dismissServices reports whether it has now asked the services to end.
func (r *runner) dismissServices() bool {
	if r.dismissed {
		return false
	}
	r.dismissed, r.services = true, nil
	for t := range r.active {
		r.touch(t.jobs)
	}
	return true
}

// unwanted says that a task's jobs are to be removed.
func (r *runner) unwanted(t *task) bool {
	return r.stopping() || t.Service && r.dismissed || r.settings.maxHolds > 0 && t.jobs.holds >= r.settings.maxHolds
}

func (r *runner) serviceEnded(t *task, value int) {
	if !r.dismissed && !r.stopping() {
		r.sayf("The service %s %s; the other nodes go on.", t.Name, outcome(value))
	}
}
