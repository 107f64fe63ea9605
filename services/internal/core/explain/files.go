package explain

import (
	"cmp"
	"path"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// returning explains a job that has exited, and whose outputs are on their way.
func (a *answer) returning() {
	ended, node := a.job.Outcome(), a.job.Attempt.Unsent()
	switch {
	case node == nil:
		a.say(api.NotIdle, "%s, and its outputs %s", ended, a.owed(a.state.OutputDebt(a.job.ID)))
	case node.Artifacts.NoRoom != "":
		a.say(api.Quota, "%s, and its outputs wait on %s: %s", ended, node.Host, node.Artifacts.NoRoom)
		a.suggest("Make room with: roost files. Or give up these outputs with: roost rm %s", a.Job)
	case a.state.Host(node.Host).Absent:
		a.say(api.NotIdle, "%s, and its outputs wait on %s, whose agent is not running", ended, node.Host)
		a.suggest("Start that agent. To run the job again instead, hold and release it.")
	default:
		a.say(api.NotIdle, "%s, and %s is sending its outputs", ended, node.Host)
	}
}

// owed completes "its outputs ...", and suggests what to do about it.
func (a *answer) owed(debt *projection.OutputDebt) string {
	agent := a.state.FileAgent(debt.SubmitSide)
	if agent != nil && !agent.Absent {
		paths := cmp.Or(debt.Nodes[0].Paths, new(projection.OutputPaths))
		a.suggest("If that goes on, look at that filesystem on %s.", agent.Name)
		return "are being written to " + cmp.Or(paths.Dir, path.Dir(cmp.Or(paths.Output, paths.Error))) + " by the agent on " + string(agent.Name)
	}
	a.suggest("Start an agent beside the files (roost agent --cpus 0), or write them with: roost fetch %s", debt.Job)
	if agent == nil {
		return "wait in the pool, as no agent is in their filesystem domain"
	}
	return "wait in the pool for the agent on " + string(agent.Name) + ", which is not running"
}

// waitsForFiles explains an idle job that files keep out of the queues.
func (a *answer) waitsForFiles() {
	if full, ok := a.state.WithoutRoom(a.job.Origin.Owner); ok {
		a.say(api.Quota, "is waiting until the pool has room for the outputs of job %s: %s", full.Job.ID, full.Job.Attempt.Nodes[full.Node].Artifacts.NoRoom)
		a.suggest("Make room with: roost files. Or give up those outputs with: roost rm %s", full.Job.ID)
		return
	}
	owner := a.job.Origin.Owner
	if jobs, tooMuch := a.state.OwedTooMuch(owner); tooMuch {
		for debt := range a.state.OutputDebts(events.JobID{}) {
			if debt.Owner == owner {
				a.say(api.Quota, "is waiting because %s is owed the outputs of %d jobs, and FILE_OWED_JOBS allows no more: those of %s %s", owner, jobs, debt.Job, a.owed(debt))
				a.suggest("Or give up those of finished jobs with: roost files rm %d", debt.Job.Cluster)
				return
			}
		}
	}
	a.say(api.Dependency, "runs again once the outputs of its last attempt are written: they %s", a.owed(a.state.OutputDebt(a.job.ID)))
}

// owedTo describes a parent that has finished, but for its outputs. It is empty for any other.
func (a *answer) owedTo(parent events.Target) string {
	debt := a.state.FirstOutputDebt(parent)
	if debt == nil || a.state.Job(debt.Job) != nil && !a.state.Job(debt.Job).Returning() {
		return ""
	}
	return "has outputs that " + a.owed(debt)
}
