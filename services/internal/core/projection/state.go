// Package projection holds a pool's queue, slot, limit and usage state, as the
// log up to some event gives it.
//
// [State.Apply] is the only code that changes a State. It has no I/O, clock or
// map-order dependence, so a prefix of the log always gives the same state. All
// else is for reading, exported fields included, and is safe for many readers
// while no Apply runs. Memory holds live jobs only.
//
// Apply starts, stops and holds no job: only an event does. It does work out four
// things that no event records, so a change to one of them changes what an old
// log replays to:
//
//   - an idle job's queue, by evaluating its requests, or else its Fault, for
//     which rules then hold it
//   - the account that pays for a job, each account's usage, and the run times expected of its jobs
//   - the entries that job event logs are owed, and which host writes them; and the mail that is owed
//   - the end of a reservation, or of a gang's turn, whose job or host has changed
package projection

import (
	"fmt"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
)

// State is a pool after some event.
type State struct {
	Seq    events.Seq
	Time   time.Time
	Config events.PoolConfig
	// Configured says that the log has given Config.
	Configured bool
	// FormerLease is a longer job lease that agents may still be counting on.
	FormerLease FormerLease
	// Window, if set, is for each new host that joins before it ends.
	Window      *events.Window
	LastCluster events.ClusterID
	LastClaim   events.ClaimID
	// RunTimes sums up how long recent jobs ran.
	RunTimes RunTimes
	// Layout changes when a slot ceases to exist or the pool's settings change,
	// which ChangedSlots and ChangedQueues cannot tell.
	Layout uint64
	// Effects, if a caller sets it, collects what events bring about.
	Effects *Effects
	// Shared, if a caller sets it, gives what another state made of a submission, or else takes what this one makes.
	Shared Shared
	// Expressions caches parsed ClassAd text.
	Expressions *Expressions

	clusters   map[events.ClusterID]*Cluster
	jobs       *btree.BTreeG[*Job]
	watched    *btree.BTreeG[*Job]
	faulty     *btree.BTreeG[*Job]
	noops      *btree.BTreeG[*Job]
	deadlines  *btree.BTreeG[*Job]
	dependents map[events.Target][]events.ClusterID
	counts     Counts
	delays     delays
	vacancies  []vacancy
	// unscheduled has the jobs with a cron schedule that lack their due time.
	unscheduled *btree.BTreeG[*Job]
	avoided     []*events.HostAvoided
	refiling    refiling
	scratch     scratch
	// shifts counts, for each queue, the changes that have moved other jobs during this event.
	shifts map[*Queue]int

	queues       *btree.BTreeG[*Queue]
	traits       map[string]*Traits
	recentQueues recent[Queue]
	looseQueues  []*Queue
	profiles     map[string]*Profile
	accounts     []*Account
	reservations []*events.ReservationMade
	owners       map[events.UserName]*Owner
	preemption   *Class
	quotaGroups  []events.UserName
	turns        []*Turn

	hosts       []*Host
	hostsByName map[events.HostName]*Host
	dueHosts    []*Host
	machines    map[string][]*Host
	classes     map[string]*Class
	hostReads   hostReads
	recentSlots recent[Slot]
	claims      map[events.ClaimID]*Claim
	idleClaims  []*Claim

	limitsSet   map[events.LimitName]events.Amount
	limitsInUse map[events.LimitName]Millionths
	holders     map[events.LimitName]map[*Job]struct{}
	tokens      map[events.Digest]*Token
	jobTokens   map[events.Digest]*Claim
	receipts    receipts
	outputDebts outputDebts
	// unsent has each host's runs whose outputs are still there, and withoutRoom each owner's that the pool refuses.
	unsent      map[events.HostName][]UnsentRun
	withoutRoom map[events.UserName][]UnsentRun
	logDebts    map[events.LogDestination]LogDebt
	mail        map[events.ClusterID]Mail
}

// Effects is what applied events brought about that the state no longer shows,
// or shows only to a search.
type Effects struct {
	// Finished jobs have left the state.
	Finished []Record
	// Clusters are done, and have left the state.
	Clusters []Tally
	// Hosts have new work. One may be named more than once.
	Hosts []events.HostName
	// OutputDebts says that some were made or settled, and Settled has those of jobs that had finished.
	OutputDebts bool
	Settled     []OutputDebt
	// LogNotes are the new entries of job event logs, in order.
	LogNotes map[events.LogDestination][]LogNote
}

// New returns the state of an empty log.
func New() *State {
	const degree = 32
	return &State{
		Config:      events.DefaultPoolConfig(),
		Expressions: new(Expressions),
		clusters:    map[events.ClusterID]*Cluster{},
		jobs:        btree.NewG(degree, byID),
		watched:     btree.NewG(degree, byID),
		faulty:      btree.NewG(degree, byID),
		noops:       btree.NewG(degree, byID),
		unscheduled: btree.NewG(degree, byID),
		deadlines:   btree.NewG(degree, byDeadline),
		delays:      newDelays(),
		dependents:  map[events.Target][]events.ClusterID{},
		queues:      btree.NewG(degree, byShape),
		traits:      map[string]*Traits{},
		profiles:    map[string]*Profile{},
		hostsByName: map[events.HostName]*Host{},
		machines:    map[string][]*Host{},
		owners:      map[events.UserName]*Owner{},
		classes:     map[string]*Class{},
		claims:      map[events.ClaimID]*Claim{},
		limitsSet:   map[events.LimitName]events.Amount{},
		limitsInUse: map[events.LimitName]Millionths{},
		holders:     map[events.LimitName]map[*Job]struct{}{},
		tokens:      map[events.Digest]*Token{},
		outputDebts: newOutputDebts(),
		unsent:      map[events.HostName][]UnsentRun{},
		withoutRoom: map[events.UserName][]UnsentRun{},
		logDebts:    map[events.LogDestination]LogDebt{},
		mail:        map[events.ClusterID]Mail{},
		jobTokens:   map[events.Digest]*Claim{},
	}
}

// Apply takes in the next event. After an error the state is of no further use.
func (s *State) Apply(e *events.Event) error {
	if e.Seq != s.Seq+1 {
		return fmt.Errorf("event %d cannot follow event %d", e.Seq, s.Seq)
	}
	s.Seq, s.Time = e.Seq, e.Time
	if err := s.apply(e.Actor, e.Data); err != nil {
		return fmt.Errorf("event %d (%s): %w", e.Seq, e.Type, err)
	}
	s.fillVacancies()
	s.endDelays()
	s.tidy()
	s.dropForgotten()
	return nil
}

func (s *State) apply(by events.Actor, data events.Data) error {
	switch e := data.(type) {
	case *events.JobSubmitted:
		return s.jobSubmitted(e)
	case *events.JobHeld:
		return s.jobHeld(by, e)
	case *events.JobReleased:
		return s.jobReleased(e)
	case *events.JobRemoved:
		return s.changeJobs(e.JobRange, func(j *Job) { s.remove(j, e.Reason) })
	case *events.JobEdited:
		return s.jobEdited(e)
	case *events.JobVacating:
		return s.changeAttempt(e.Job, func(j *Job) { s.stop(j, Stop{e.Cause, e.Reason, e.For}) })
	case *events.JobRequeued:
		return s.closeAttempt(e.Job, func(j *Job) { s.requeue(j, e) })
	case *events.JobCompleted:
		return s.jobCompleted(e)
	case *events.JobSuspended:
		return s.changeClaim(e.ClaimRef, Active, func(c *Claim) { s.suspend(c, true) })
	case *events.JobResumed:
		return s.changeClaim(e.ClaimRef, Active, func(c *Claim) { s.suspend(c, false) })
	case *events.JobSuspending:
		return s.changeAttempt(e.Job, func(j *Job) { s.pause(j, &Pause{e.Reason, e.ByAdmin}) })
	case *events.JobContinuing:
		return s.changeAttempt(e.Job, func(j *Job) { s.pause(j, nil) })
	case *events.JobCheckpointed:
		return s.changeAttempt(e.Job, func(j *Job) { s.checkpointed(j, e) })
	case *events.JobScheduled:
		return s.changeJobs(e.JobRange, func(j *Job) { j.schedule(e.At) })
	case *events.SlotMatched:
		return s.slotMatched(e)
	case *events.SlotClaimed:
		return s.changeClaim(e.ClaimRef, Matched, func(c *Claim) {
			s.accept(c, e.TokenHash)
			c.Job.Attempt.countAccepted()
		})
	case *events.SlotRefused:
		return s.changeClaim(e.ClaimRef, Matched, func(c *Claim) { s.refuse(c, e.Reason) })
	case *events.ClaimActivated:
		return s.changeClaim(e.ClaimRef, Claimed, s.activate)
	case *events.NodeExited:
		return s.changeClaim(e.ClaimRef, Active, func(c *Claim) { c.Job.Attempt.exit(c.Node, &e.Exit) })
	case *events.ClaimDeactivated:
		return s.changeClaim(e.ClaimRef, Active, func(c *Claim) { s.deactivate(c, &e.Result) })
	case *events.ClaimReleased:
		return s.claimReleased(e)
	case *events.ReservationMade:
		return s.reserve(e)
	case *events.ReservationEnded:
		s.endReservation(e.Job)
	case *events.HostJoined:
		return s.joinInWindow(e)
	case *events.HostAbsent:
		return s.changeHost(e.Host, func(h *Host) { h.Absent, h.Left = true, e.Left })
	case *events.HostReturned:
		return s.changeHost(e.Host, func(h *Host) { h.Absent = false })
	case *events.HostDrained:
		return s.changeHost(e.Host, func(h *Host) {
			h.Drained, h.DrainReason, h.Maintenance = true, e.Reason, Maintenance{DrainedAt: s.Time, DrainedUntil: e.Until}
		})
	case *events.HostDrainPlanned:
		return s.changeHost(e.Host, func(h *Host) { h.Window = &e.Window })
	case *events.HostUndrained:
		return s.changeHost(e.Host, func(h *Host) { h.Drained, h.DrainReason, h.Maintenance = false, "", Maintenance{} })
	case *events.PoolDrained:
		s.Window = &e.Window
	case *events.PoolUndrained:
		s.Window = nil
	case *events.HostUnhealthy:
		return s.changeHost(e.Host, func(h *Host) { h.Unhealthy = e.Reason })
	case *events.HostHealthy:
		return s.changeHost(e.Host, func(h *Host) { h.Unhealthy = "" })
	case *events.HostAvoided:
		s.setAvoided(e.Cluster, e.Host, e)
	case *events.HostReadmitted:
		s.setAvoided(e.Cluster, e.Host, nil)
	case *events.JobDelayed:
		return s.changeJobs(e.JobRange, func(j *Job) { j.backOff(e.Until) })
	case *events.QueueRefiled:
		s.refileSome()
	case *events.HostRemoved:
		return s.changeHost(e.Host, s.removeHost)
	case *events.ConfigChanged:
		s.configure(e.Config)
	case *events.LimitSet:
		s.limitsSet[e.Name] = e.Limit
	case *events.FactorSet:
		s.account(e.User).OwnFactor = e.Factor
	case *events.CeilingSet:
		s.setCeilings(e)
	case *events.TokenIssued:
		s.tokens[e.Hash] = &Token{TokenIssued: *e, IssuedAt: s.Time}
	case *events.TokenRevoked:
		s.revoke(e.ID)
	case *events.OutputsSent:
		return s.outputsSent(e)
	case *events.OutputsDelivered:
		return s.settleOutputs(e.Job, true)
	case *events.OutputsFailed:
		return s.settleOutputs(e.Job, false)
	case *events.JobLogStalled:
		s.logStalled(e)
	case *events.JobLogWritten:
		s.logWritten(e)
	case *events.MailSent:
		s.settleMail(e.MailRef)
	case *events.MailFailed:
		s.settleMail(e.MailRef)
	case *events.JobEntered, *events.JobDue, *events.ControllerElected, *events.JobDismissed, *events.JobLogFailed:
	}
	return nil
}
