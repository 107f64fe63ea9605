package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// rerun plays a history's users, admins, hosts and jobs to a pool. A job's
// first run in the history is, as it goes on, the one that it has next.
type rerun struct {
	*Pool
	history *History
	change  Change
	ledger  *ledger
	// fixed has the limits whose size the change gives, whatever an admin set.
	fixed   map[events.LimitName]events.Amount
	submits map[submitKey]*rules.Submit
	// typical has each owner's mean run.
	typical map[events.UserName]time.Duration
}

type submitKey struct {
	owner events.UserName
	spec  string
}

func newRerun(h *History, change Change) *rerun {
	r := &rerun{Pool: NewPool(h.began), history: h, change: change, ledger: newLedger(), submits: map[submitKey]*rules.Submit{}}
	if change.Config != nil {
		r.fixed = change.Config(events.PoolConfig{}).Limits
	}
	r.script, r.Watch = r, func(e *events.Event) { r.ledger.take(e) }
	r.ledger.until = h.ended
	// Waits are compared for the runs that there really were.
	r.ledger.lag = func(id events.JobID) (time.Duration, bool) {
		next, recorded := r.nextRun(id)
		return next.lag, recorded
	}
	r.typical = map[events.UserName]time.Duration{}
	runs := map[events.UserName]int{}
	for i := range h.clusters {
		if c := &h.clusters[i]; c.runs > 0 {
			runs[c.owner] += c.runs
			r.typical[c.owner] += (c.length - r.typical[c.owner]*time.Duration(c.runs)) / time.Duration(runs[c.owner])
		}
	}
	return r
}

// step goes on to the next action or the next end of a run, and reports whether there was any.
func (r *rerun) step() (more bool, err error) {
	h := r.history
	next, running := r.NextEnd()
	if len(h.actions) > 0 && (!running || h.actions[0].at.Before(next)) {
		next = h.actions[0].at
	} else if !running {
		// What still waits may only wait for the time, as behind a reservation.
		started := r.State.LastClaim
		err = cmp.Or(r.RunUntil(r.Now().Add(time.Hour)), r.Schedule())
		return r.State.LastClaim > started, err
	}
	err = r.RunUntil(next)
	for ; err == nil && len(h.actions) > 0 && !h.actions[0].at.After(next); h.actions = h.actions[1:] {
		err = r.act(&h.actions[0])
	}
	return true, cmp.Or(err, r.Schedule())
}

// nextRun returns a job's next run, and whether there really was one. If not, it is like its cluster's or its owner's.
func (r *rerun) nextRun(id events.JobID) (run, bool) {
	c := &r.history.clusters[id.Cluster-1]
	switch next := c.jobs[id.Proc].first; {
	case next > 0:
		return r.history.runs[next-1], true
	case c.runs > 0:
		return run{length: c.length / time.Duration(c.runs)}, false
	}
	return run{length: cmp.Or(r.typical[c.owner], time.Hour)}, false
}

func (r *rerun) length(id events.JobID) time.Duration {
	next, _ := r.nextRun(id)
	return max(next.length, 1)
}

func (r *rerun) end(id events.JobID) error {
	last, _ := r.nextRun(id)
	r.history.job(id).first = last.next
	result := &events.Result{Outcome: events.OutcomeStopped}
	switch action := (&rules.JobAction{Target: id.Target()}); {
	case last.fate == completed:
		result = &events.Result{Outcome: events.OutcomeExited, Exit: &last.exit}
	case last.fate == removed:
		r.try(rules.Command{Remove: action})
	case last.pause > r.Now().UnixNano():
		r.try(rules.Command{Hold: action})
	}
	return r.report(id, hostapi.Report{Kind: hostapi.Ended, Result: result})
}

// try carries out a command that may have come to nothing, since the replay's jobs are further on or behind.
func (r *rerun) try(c rules.Command) { _ = r.Do(c) }

func (r *rerun) act(a *action) error {
	switch data := a.data.(type) {
	case nil:
		return r.submit(a.cluster)
	case *events.ConfigChanged:
		config := data.Config
		if r.change.Config != nil {
			config = r.change.Config(config)
		}
		// The recorded jobs have been through the one, and the other has left its mark on their runs.
		config.Admission, config.Periodic = events.Admission{}, nil
		return r.Do(rules.Command{Configure: &config})
	case *events.LimitSet:
		if _, fixed := r.fixed[data.Name]; !fixed {
			r.try(rules.Command{SetLimit: data})
		}
	case *events.FactorSet:
		r.try(rules.Command{SetFactor: data})
	case *events.CeilingSet:
		r.try(rules.Command{SetCeiling: data})
	case events.AboutJobs:
		return r.steer(a.data, data.Jobs())
	default:
		return r.actOnHosts(data)
	}
	return nil
}

func (r *rerun) submit(id events.ClusterID) error {
	const maxKept = 4096
	c := &r.history.clusters[id-1]
	key := submitKey{c.owner, c.spec}
	by := rules.Caller{Name: c.owner, Role: events.RoleAdmin}
	submit := r.submits[key]
	if submit == nil {
		var spec events.ClusterSpec
		err := json.Unmarshal([]byte(c.spec), &spec)
		if err == nil {
			submit, err = rules.NewSubmit(by, spec, "", nil)
		}
		if err != nil || submit.Count != len(c.jobs) {
			return r.skip(id)
		}
		if len(r.submits) == maxKept {
			clear(r.submits)
		}
		r.submits[key] = submit
	}
	if len(submit.After) > 0 {
		submit.Finished = r.outcomes(submit.After)
	}
	if _, err := r.Tx.Do(&rules.Command{By: by, Submit: submit}); err != nil {
		return r.skip(id)
	}
	return nil
}

// skip takes the number of a cluster that this pool refuses. Its jobs count as never started.
func (r *rerun) skip(id events.ClusterID) error {
	c := &r.history.clusters[id-1]
	_, err := r.Submit(c.owner, events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "/job", Count: len(c.jobs), Noop: true}}}, 0)
	if err != nil {
		return fmt.Errorf("cluster %d: %w", id, err)
	}
	return nil
}

// outcomes says how some parents end, in case they have already.
func (r *rerun) outcomes(parents []events.Target) map[events.Target]string {
	outcomes := map[events.Target]string{}
	for _, parent := range parents {
		if int(parent.Cluster) > len(r.history.clusters) {
			continue
		}
		c := &r.history.clusters[parent.Cluster-1]
		if outcomes[parent] = ""; c.failed && (parent.Whole || parent.Proc < len(c.jobs) && c.jobs[parent.Proc].failed) {
			outcomes[parent] = "failed"
		}
	}
	return outcomes
}

// steer holds, releases, removes or edits jobs.
func (r *rerun) steer(data events.Data, jobs events.JobRange) error {
	targets := []events.Target{jobs.Job.Cluster.Target()}
	if jobs.Count < len(r.history.clusters[jobs.Job.Cluster-1].jobs) {
		targets = targets[:0]
		for id := jobs.Job; id.Proc < jobs.Job.Proc+jobs.Count; id.Proc++ {
			if r.State.Job(id) != nil {
				targets = append(targets, id.Target())
			}
		}
	}
	for _, target := range targets {
		switch data := data.(type) {
		case *events.JobHeld:
			r.try(rules.Command{Hold: &rules.JobAction{Target: target}})
		case *events.JobReleased:
			r.try(rules.Command{Release: &rules.JobAction{Target: target}})
		case *events.JobRemoved:
			r.try(rules.Command{Remove: &rules.JobAction{Target: target}})
		case *events.JobEdited:
			r.try(rules.Command{Edit: &rules.Edit{Target: target, Edit: data.Edit}})
		default:
		}
		var stopping []events.JobID
		for j := range r.State.Selected(target) {
			if j.Attempt != nil && j.Attempt.Stop != nil {
				stopping = append(stopping, j.ID)
			}
		}
		if err := r.stop(stopping); err != nil {
			return err
		}
	}
	return nil
}

// stop ends those of some jobs that run. Each has the same run again if it starts again.
func (r *rerun) stop(ids []events.JobID) error {
	for _, id := range ids {
		if j := r.State.Job(id); j == nil || j.Attempt == nil {
			continue
		}
		if err := r.report(id, hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeStopped}}); err != nil {
			return err
		}
	}
	return nil
}

// actOnHosts does to a host, and to those that are added like it, what the event says.
func (r *rerun) actOnHosts(data events.Data) error {
	each := func(name events.HostName, do func(*projection.Host)) {
		for _, name := range r.withCopies(name) {
			if h := r.State.Host(name); h != nil {
				do(h)
			}
		}
	}
	switch e := data.(type) {
	case *events.HostJoined:
		return r.join(e)
	case *events.HostAbsent:
		each(e.Host, r.Tx.Silent)
	case *events.HostReturned:
		each(e.Host, func(h *projection.Host) { _ = r.Tx.Heard(h.Name, session) }) // It is the host's session.
	case *events.HostUnhealthy:
		each(e.Host, func(h *projection.Host) { r.try(joining(h.Name, h.Ad, e.Reason)) })
	case *events.HostHealthy:
		each(e.Host, func(h *projection.Host) { r.try(joining(h.Name, h.Ad, "")) })
	case *events.HostDrained:
		each(e.Host, func(h *projection.Host) { r.try(rules.Command{Drain: &rules.Drain{Host: h.Name}}) })
	case *events.HostDrainPlanned:
		each(e.Host, func(h *projection.Host) {
			r.try(rules.Command{Drain: &rules.Drain{Host: h.Name, At: e.At, Until: e.Until}})
		})
	case *events.HostUndrained:
		each(e.Host, func(h *projection.Host) { r.try(rules.Command{Undrain: &events.HostUndrained{Host: h.Name}}) })
	case *events.HostRemoved:
		each(e.Host, func(h *projection.Host) { r.try(rules.Command{RemoveHost: &events.HostRemoved{Host: h.Name}}) })
	default:
	}
	return nil
}

func (r *rerun) withCopies(name events.HostName) []events.HostName {
	names := []events.HostName{name}
	for i := range r.change.Hosts[name] {
		names = append(names, events.HostName(fmt.Sprintf("%.200s-copy%d", name, i+1)))
	}
	return names
}

func joining(name events.HostName, ad events.HostAd, fault string) rules.Command {
	return rules.Command{Join: &rules.Join{Host: name, Join: hostapi.Join{Agent: session, Session: session, Ad: ad, Unhealthy: fault}}}
}

func (r *rerun) join(e *events.HostJoined) error {
	for i, name := range r.withCopies(e.Host) {
		ad, fault, h := e.Ad, "", r.State.Host(name)
		if i > 0 {
			ad.Machine = string(name)
		}
		if h != nil {
			fault = h.Unhealthy
		}
		err := r.Do(joining(name, ad, fault))
		if err != nil && h != nil {
			// The replay has jobs there that its new slots cannot hold.
			var running []events.JobID
			for c := range h.Runs() {
				running = append(running, c.JobID)
			}
			err = cmp.Or(r.stop(running), r.Do(joining(name, ad, fault)))
		}
		if err != nil {
			return fmt.Errorf("host %s: %w", name, err)
		}
	}
	return nil
}
