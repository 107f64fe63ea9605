package workflow

import "github.com/roost-sched/roost/events"

// watchesJobs says that it matters which jobs run, for which the runner must hear of every start in the pool.
func (r *runner) watchesJobs() bool {
	return r.settings.maxIdle > 0 || r.statusFile != nil || r.stateLog != ""
}

// watch keeps which of a cluster's jobs run and which are held, and tells the state log.
func (r *runner) watch(c *cluster, event *events.Event, jobs events.JobRange) {
	var name string
	var running, held bool
	switch e := event.Data.(type) {
	case *events.JobSubmitted:
		c.running, c.held = map[int]bool{}, heldFromTheStart(&e.Spec)
		r.logJobs(event.Time, c, "SUBMIT", jobs)
		return
	case *events.ClaimActivated:
		if e.Node != 0 {
			return
		}
		name, running = "EXECUTE", true
	case *events.JobRequeued:
		if !c.running[e.Job.Proc] {
			return
		}
	case *events.JobHeld:
		name, held = "JOB_HELD", true
	case *events.JobReleased:
		name = "JOB_RELEASED"
	case *events.JobRemoved:
		name = "JOB_ABORTED"
	case *events.JobCompleted:
		delete(c.running, e.Job.Proc)
		name = "JOB_TERMINATED"
	default:
		return
	}
	for id := jobs.Job; id.Proc < jobs.Job.Proc+jobs.Count; id.Proc++ {
		if c.running[id.Proc] {
			r.logJobs(event.Time, c, "JOB_EVICTED", events.JobRange{Job: id, Count: 1})
		}
		mark(c.running, id.Proc, running)
		mark(c.held, id.Proc, held)
	}
	if name != "" {
		r.logJobs(event.Time, c, name, jobs)
	}
}

func mark(procs map[int]bool, proc int, member bool) {
	if member {
		procs[proc] = true
	} else {
		delete(procs, proc)
	}
}

func heldFromTheStart(spec *events.ClusterSpec) map[int]bool {
	held, proc := map[int]bool{}, 0
	for i := range spec.Jobs {
		entry := spec.Jobs[i].Over(&spec.Common)
		for range max(entry.Count, 1) {
			mark(held, proc, entry.Hold)
			proc++
		}
		if spec.Gang {
			break
		}
	}
	return held
}
