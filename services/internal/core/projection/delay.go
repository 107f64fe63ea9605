package projection

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
)

// QuickFailure is the time from a job's start, or its release, within which a failure counts towards backoff.
const QuickFailure = 10 * time.Second

// delays has the idle jobs that are kept out of their queues until some time.
type delays struct {
	until  map[*Job]time.Time
	sorted *btree.BTreeG[delay]
}

type delay struct {
	until time.Time
	job   *Job
}

func newDelays() delays {
	const degree = 32
	return delays{map[*Job]time.Time{}, btree.NewG(degree, func(a, b delay) bool {
		return cmp.Or(a.until.Compare(b.until), compareJobs(a.job, b.job)) < 0
	})}
}

// notBefore is the latest of the times before which idle jobs may not start.
func notBefore(j *Job, spec *events.JobSpec) time.Time {
	due := j.DueAt(spec)
	if retry := j.Setbacks().RetryAt; retry.After(due) {
		return retry
	}
	return due
}

// delay reports whether idle jobs have to wait, and then files them as waiting.
func (s *State) delay(j *Job, spec *events.JobSpec) bool {
	until := notBefore(j, spec)
	waits := until.After(s.Time)
	if waits {
		j.ownFiling().delayed = true
		s.delays.until[j] = until
		s.delays.sorted.ReplaceOrInsert(delay{until, j})
	}
	return waits
}

func (s *State) undelay(j *Job) {
	s.delays.sorted.Delete(delay{s.delays.until[j], j})
	delete(s.delays.until, j)
}

// DelayedUntil returns the time that idle jobs wait for, or zero.
func (s *State) DelayedUntil(j *Job) time.Time { return s.delays.until[j] }

// NextDelayed returns the jobs whose wait ends first, and when, or nil.
func (s *State) NextDelayed() (*Job, time.Time) {
	first, _ := s.delays.sorted.Min()
	return first.job, first.until
}

// endDelays queues the jobs whose time the last event has reached.
func (s *State) endDelays() {
	for len(s.delays.until) > 0 {
		j, until := s.NextDelayed()
		if until.After(s.Time) {
			return
		}
		s.refile(slices.Values([]*Job{j}))
	}
}

// quickFailures returns how many quick failures in a row one at this time would make.
func (r *Record) quickFailures(now time.Time) int {
	setbacks := r.Setbacks()
	return when(now.Sub(r.Since) < QuickFailure || now.Sub(setbacks.RetryAt) < QuickFailure, setbacks.QuickFailures+1)
}

// fail notes a hold that no user asked for, or an attempt after which the job runs again.
func (s *State) fail(j *Job, onHost bool) {
	quick, setbacks := j.quickFailures(s.Time), j.reviseSetbacks()
	setbacks.QuickFailures = quick
	if onHost && j.State != events.Idle {
		setbacks.FailedOn = failedOn(j.Past.Nodes, setbacks.FailedOn)
	}
}

// failedOn puts an attempt's hosts before those of earlier failures. Any of a gang's
// hosts may be the cause, and one that it has failed on before is the likeliest.
func failedOn(nodes []Place, earlier []events.HostName) []events.HostName {
	// It would be no use to remember all the hosts of a large pool, or a few of a wide gang.
	const most = 4
	var hosts, again, others []events.HostName
	for i := range nodes {
		if host := nodes[i].Host; !slices.Contains(hosts, host) {
			if hosts = append(hosts, host); len(hosts) > most {
				return earlier
			}
		}
	}
	for _, host := range earlier {
		if slices.Contains(hosts, host) {
			again = append(again, host)
		} else {
			others = append(others, host)
		}
	}
	fresh := slices.DeleteFunc(hosts, func(host events.HostName) bool { return slices.Contains(again, host) })
	all := slices.Concat(again, fresh, others)
	return all[:min(len(all), most)]
}

// exitedBadly reports whether the last attempt ended by itself, and not with success.
func (j *Job) exitedBadly() bool {
	exit := j.History().Exit
	return exit != nil && *exit != events.Exit{Code: j.Spec.Get().SuccessExitCode}
}

// MayBeOfHost reports whether another host could have spared a job a hold.
func MayBeOfHost(code events.HoldCode) bool {
	return slices.Contains([]events.HoldCode{
		events.HoldCannotStart, events.HoldCannotWrite, events.HoldCannotRead, events.HoldInputTransfer, events.HoldInitialDir,
	}, code)
}

func (s *State) countHold(j *Job, code events.HoldCode) {
	if code == events.HoldByUser {
		j.reviseSetbacks().QuickFailures = 0
	} else {
		s.fail(j, MayBeOfHost(code) || j.exitedBadly())
	}
	j.Past.Setbacks.Holds = onceMore(j.Past.Setbacks.Holds, code)
	j.Past.Holds++
}

func (s *State) countRequeue(j *Job, e *events.JobRequeued) {
	if e.Cause == events.CauseRetry || e.Cause == events.CauseHostFault {
		s.fail(j, e.Cause == events.CauseHostFault || j.exitedBadly())
		j.Past.Setbacks.Failure = e.Reason
	}
	if j.State != events.Idle && e.Cause != events.CauseRetry {
		s.countVacate(j, e.Cause, e.Reason)
	}
}

func (j *Job) countRelease(reason string) {
	setbacks := j.reviseSetbacks()
	if setbacks.ReleaseReason, setbacks.RetryAt = reason, (time.Time{}); j.Hold != nil {
		setbacks.Failure = j.Hold.Reason
	}
}

func (j *Job) backOff(until time.Time) {
	setbacks := j.reviseSetbacks()
	setbacks.RetryAt, setbacks.Backoffs = until, setbacks.Backoffs+1
}
