package explain

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/policy"
)

// notStartedLocal explains a local job that its requirements or START keep off every host.
func (a *answer) notStartedLocal() {
	if requirements := a.job.Queue.Part(0).Profile.Requirements; requirements != nil {
		a.say(api.NoMatchingHost, "cannot run: it is a local job, and its requirements or START are false on the %s that could run it", count(a.found.NotStarted, "host"))
		a.detail("Its requirements are %s.", shorten(requirements.String()))
		a.suggest("Change them, or start an agent beside its files that meets them. One without slots has no Cpus, Memory or Disk.")
		return
	}
	a.say(api.NoMatchingHost, "cannot run: it is a local job, and START is false for it on the %s that could run it", count(a.found.NotStarted, "host"))
	a.suggest("Start an agent beside its files, with --cpus 0 and a START that takes it.")
}

// onlyOtherAccounts explains a local job whose only open hosts would run it as another user.
func (a *answer) onlyOtherAccounts() {
	a.say(api.NoMatchingHost, "cannot run: it is a local job, and the %s beside its files would run it as another user", count(a.found.OtherAccounts, "open host"))
	a.suggest("Start an agent there, with --cpus 0, as root or as %s.", a.job.Queue.Owner)
	a.nameWindow()
}

// noLocalPlace explains a local job whose hosts have no place for its owner.
func (a *answer) noLocalPlace() {
	p, owner := a.found.Places, a.job.Queue.Owner
	if p.Free <= 0 {
		a.say(api.ResourcesBusy, "is waiting for other local jobs to end: every host that could run it has as many as it takes")
		return
	}
	a.say(api.FairShare, "is waiting for other local jobs to end: %s has %d of the %d places on %s, and must leave the %d that are free to other users",
		owner, p.Own, policy.MaxLocalJobs, p.Host.Name, p.Free)
}
