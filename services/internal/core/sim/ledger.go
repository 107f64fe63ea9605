package sim

import (
	"cmp"
	"time"

	"github.com/roost-sched/roost/events"
)

// Use is the waits and the use of one user, or of the jobs that took one limit.
type Use struct {
	Starts    int            `json:"starts"`
	MeanWait  events.Seconds `json:"mean_wait_s"`
	MaxWait   events.Seconds `json:"max_wait_s"`
	CoreHours float64        `json:"core_hours"`
	GPUHours  float64        `json:"gpu_hours"`
	// LimitHours and Peak are for a limit: its amount over time, and the most that was in use.
	LimitHours float64       `json:"limit_hours,omitempty"`
	Peak       events.Amount `json:"peak,omitempty"`

	inUse events.Amount
}

func (u *Use) start(wait events.Seconds) {
	u.Starts++
	u.MeanWait, u.MaxWait = u.MeanWait+(wait-u.MeanWait)/events.Seconds(u.Starts), max(u.MaxWait, wait)
}

// ledger adds up a log. The recorded one and the replay's each have one, so both are measured alike.
type ledger struct {
	users  map[events.UserName]*Use
	limits map[events.LimitName]*Use
	all    Use
	// jobs counts those that have started, and submitted all.
	jobs, submitted int
	slowdown        float64

	// clusters has cluster n at n-1.
	clusters []ledgerCluster
	attempts map[events.JobID]*attempt
	turns    map[events.JobID]time.Time
	// until, if set, is when use stops counting.
	until time.Time
	// lag, if set, returns what to add to a job's wait, or false if its start does not count.
	lag func(events.JobID) (time.Duration, bool)
	capacity
}

type ledgerCluster struct {
	owner *Use
	// jobs has when each began to wait, in Unix nanoseconds, and whether it has started.
	jobs []ledgerJob
}

type ledgerJob struct {
	ready   int64
	started bool
}

// attempt is a job from when the pool sets resources aside for it, until the last of them is free.
type attempt struct {
	began, started time.Time
	held           events.Resources
	limits         map[events.LimitName]events.Amount
	live           int
	// wait is negative if its start does not count.
	wait events.Seconds
}

func newLedger() *ledger {
	return &ledger{
		users: map[events.UserName]*Use{}, limits: map[events.LimitName]*Use{}, attempts: map[events.JobID]*attempt{},
		turns: map[events.JobID]time.Time{}, capacity: capacity{hosts: map[events.HostName]*hostSize{}},
	}
}

func useOf[K comparable](all map[K]*Use, key K) *Use {
	if all[key] == nil {
		all[key] = new(Use)
	}
	return all[key]
}

// take returns the attempt that an event ends, if any. The event must be about jobs that have been submitted.
func (l *ledger) take(e *events.Event) *attempt {
	switch data := e.Data.(type) {
	case *events.JobSubmitted:
		if l.submitted == 0 {
			l.since, l.coreSeconds = e.Time, 0
		}
		l.submitted += data.Count
		l.clusters = append(l.clusters, ledgerCluster{useOf(l.users, data.Owner), make([]ledgerJob, data.Count)})
		l.ready(data.JobRange, e.Time)
	case *events.JobReleased:
		l.ready(data.JobRange, e.Time)
	case *events.JobDelayed:
		l.ready(data.JobRange, data.Until)
	case *events.JobScheduled:
		l.ready(data.JobRange, data.At)
	case *events.ReservationMade:
		if data.Turn {
			l.turns[data.Job] = e.Time
		}
	case *events.SlotMatched:
		l.match(data, e.Time)
	case *events.ClaimActivated:
		if a := l.attempts[data.Job]; a != nil && a.started.IsZero() {
			l.start(data.Job, a, e.Time)
		}
	case *events.ClaimDeactivated:
		if a := l.attempts[data.Job]; a != nil {
			if a.live--; a.live == 0 {
				l.end(data.Job, a, e.Time)
				return a
			}
		}
	default:
		l.capacity.take(e.Data, l.clip(e.Time))
	}
	return nil
}

func (l *ledger) clip(at time.Time) time.Time {
	if !l.until.IsZero() && at.After(l.until) {
		return l.until
	}
	return at
}

func (l *ledger) ready(jobs events.JobRange, at time.Time) {
	for i := range jobs.Count {
		l.clusters[jobs.Job.Cluster-1].jobs[jobs.Job.Proc+i].ready = at.UnixNano()
	}
}

func (l *ledger) match(e *events.SlotMatched, now time.Time) {
	if e.Node == 0 {
		l.attempts[e.Job] = &attempt{began: cmp.Or(l.turns[e.Job], now), limits: e.Limits}
		delete(l.turns, e.Job)
	}
	if a := l.attempts[e.Job]; a != nil {
		a.held, a.live = a.held.Plus(e.Resources), a.live+1
	}
}

func (l *ledger) start(id events.JobID, a *attempt, now time.Time) {
	cluster := &l.clusters[id.Cluster-1]
	job, lag, counts := &cluster.jobs[id.Proc], time.Duration(0), true
	if l.lag != nil {
		lag, counts = l.lag(id)
	}
	if a.started, a.wait = now, -1; counts {
		a.wait = events.Seconds(max(now.Add(lag).Sub(time.Unix(0, job.ready)).Seconds(), 0))
		l.all.start(a.wait)
		if cluster.owner.start(a.wait); !job.started {
			job.started, l.jobs = true, l.jobs+1
		}
	}
	for name, amount := range a.limits {
		use := useOf(l.limits, name)
		use.inUse += amount
		if use.Peak = max(use.Peak, use.inUse); counts {
			use.start(a.wait)
		}
	}
}

func (l *ledger) end(id events.JobID, a *attempt, now time.Time) {
	delete(l.attempts, id)
	l.ready(events.JobRange{Job: id, Count: 1}, now)
	hours := l.clip(now).Sub(l.clip(a.began)).Hours()
	charge := func(use *Use) {
		use.CoreHours, use.GPUHours = use.CoreHours+hours*float64(a.held.CPUs), use.GPUHours+hours*float64(a.held.GPUs)
	}
	charge(&l.all)
	charge(l.clusters[id.Cluster-1].owner)
	for name, amount := range a.limits {
		use := useOf(l.limits, name)
		charge(use)
		use.inUse, use.LimitHours = use.inUse-amount, use.LimitHours+hours*float64(amount)
	}
	if run := now.Sub(a.began).Seconds(); a.wait >= 0 {
		l.slowdown += max(1, (float64(a.wait)+run)/max(run, shortRun))
	}
}

// figures sums the log up, once no attempt is under way.
func (l *ledger) figures(end time.Time) Figures {
	l.count(end)
	f := Figures{Jobs: l.jobs, Skipped: l.submitted - l.jobs, MeanWait: l.all.MeanWait, MaxWait: l.all.MaxWait}
	if l.all.Starts > 0 {
		f.MeanBoundedSlowdown = l.slowdown / float64(l.all.Starts)
	}
	if l.coreSeconds > 0 {
		f.Utilization = l.all.CoreHours * time.Hour.Seconds() / l.coreSeconds
	}
	return f
}

// capacity adds up over time the CPUs of the hosts that are not absent.
type capacity struct {
	hosts       map[events.HostName]*hostSize
	cpus        int
	since       time.Time
	coreSeconds float64
}

type hostSize struct{ has, counts int }

func (c *capacity) count(now time.Time) {
	if c.cpus > 0 {
		c.coreSeconds += float64(c.cpus) * now.Sub(c.since).Seconds()
	}
	c.since = now
}

func (c *capacity) take(data events.Data, now time.Time) {
	set := func(name events.HostName, present bool) {
		if h := c.hosts[name]; h != nil {
			c.count(now)
			if c.cpus, h.counts = c.cpus-h.counts, 0; present {
				c.cpus, h.counts = c.cpus+h.has, h.has
			}
		}
	}
	switch data := data.(type) {
	case *events.HostJoined:
		set(data.Host, false)
		h := new(hostSize)
		for _, slot := range data.Ad.Slots {
			h.has += slot.CPUs
		}
		c.hosts[data.Host] = h
		set(data.Host, true)
	case *events.HostReturned:
		set(data.Host, true)
	case *events.HostAbsent:
		set(data.Host, false)
	default:
	}
}
