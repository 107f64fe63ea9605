package explain

import "github.com/roost-sched/roost/api"

func (a *answer) throttled() {
	if limit := a.job.Cluster.Terms().IdleCap; limit.Free > 0 {
		a.say(api.Quota, "is waiting for earlier jobs of its cluster to start: max_idle lets only %d of them be idle or held", limit.Most)
	} else {
		a.say(api.Quota, "is waiting for earlier jobs of its cluster: max_materialize lets only the first %d unfinished ones run", a.job.Spec.Get().MaxRunning)
	}
	if held := a.job.Cluster.Counts().Held; held > 0 {
		a.suggest("Held jobs keep their places, and the cluster has %d. Release or remove them.", held)
	}
}
