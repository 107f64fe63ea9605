package projection

import (
	"cmp"

	"github.com/roost-sched/roost/events"
)

// IdleCap is how a cluster with max_idle admits its jobs. It is zero for any other.
type IdleCap struct {
	// Most is how many admitted jobs may be idle or held.
	Most int `json:"most"`
	// Free counts the places that max_running leaves, and Beyond the live jobs that are not admitted.
	Free   int `json:"free"`
	Beyond int `json:"beyond"`
}

// throttle is for a cluster that has just been submitted.
func (c *Cluster) throttle(spec *events.JobSpec) {
	terms := &c.progress().Terms
	if terms.Admitted = spec.MaxRunning; spec.MaxIdle == 0 {
		return
	}
	places := min(cmp.Or(spec.MaxRunning, c.Total), c.Total)
	terms.Admitted = min(places, spec.MaxIdle)
	terms.IdleCap = IdleCap{Most: spec.MaxIdle, Free: places - terms.Admitted, Beyond: c.Total - terms.Admitted}
}

// admissions returns how many more jobs to admit, now that some places are vacant.
func (c *progress) admissions(vacant int) int {
	limit := &c.IdleCap
	if limit.Most == 0 {
		return vacant
	}
	waiting := c.Idle + c.Held - limit.Beyond
	n := max(min(limit.Free+vacant, limit.Most-waiting, limit.Beyond), 0)
	limit.Free, limit.Beyond = limit.Free+vacant-n, limit.Beyond-n
	return n
}
