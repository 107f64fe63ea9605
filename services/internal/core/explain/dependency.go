package explain

import (
	"fmt"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func (a *answer) dependency() {
	const maxParents = 100
	awaits := a.job.Cluster.Terms().Awaits
	var names []string
	for _, target := range awaits[:min(len(awaits), maxParents)] {
		parent := api.WhyParent{ID: target.String(), Name: a.nameOf(target)}
		text := "job " + parent.ID
		if target.Whole {
			text = "cluster " + parent.ID
		}
		if parent.Name != "" {
			text += " (" + parent.Name + ")"
		}
		if len(names) < listed {
			a.detail("%s %s.", target, a.progress(target))
		}
		a.Awaits, names = append(a.Awaits, parent), append(names, text)
	}
	end := "succeed"
	if slices.ContainsFunc(awaits, func(parent events.Target) bool { return parent.Among(a.job.Cluster.Terms().MayFail) }) {
		end = "finish"
	}
	a.say(api.Dependency, "is waiting for %s to %s", listOf(names, len(awaits)), end)
}

// nameOf returns a parent's name in its workflow, or else its batch name.
func (a *answer) nameOf(target events.Target) string {
	for j := range a.state.Selected(target) {
		if name, ok := j.Ad(a.now, a.state.Expressions).Eval("DAGNodeName").Text(); ok {
			return name
		}
		return j.Origin.BatchName
	}
	return ""
}

func (a *answer) progress(target events.Target) string {
	if owed := a.owedTo(target); owed != "" {
		return owed
	}
	if j := a.state.Job(target.JobID()); j != nil && !target.Whole {
		return "is " + string(j.State)
	}
	if c := a.state.Cluster(target.Cluster); c != nil {
		n := c.Counts()
		return fmt.Sprintf("has %d idle, %d running and %d held", n.Idle, n.Running, n.Held)
	}
	return "has ended"
}
