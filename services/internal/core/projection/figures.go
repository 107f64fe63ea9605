package projection

import "github.com/roost-sched/roost/events"

// Spent returns the time of a job's last attempt that has ended, and that of all which have.
func (r *Record) Spent() (last, all Spent) {
	last = r.lastSpent()
	return last, last.plus(r.Setbacks().Earlier)
}

// Rewritten returns a spec in whose paths, arguments and environment each text that has the marker is replaced.
func Rewritten(spec *events.JobSpec, marker string, replace func(string) string) *events.JobSpec {
	return rewritten(spec, marker, replace)
}
