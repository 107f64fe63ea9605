package overview

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Recording is what went on in a pool over a stretch of its log. It grows with
// the events that it is given, and is not safe for concurrent use.
type Recording struct {
	state *projection.State
	hosts map[events.HostName]*hostRecord
	// runs and reserved have the spans that are still open.
	runs     map[events.ClaimID][]*span
	reserved map[events.JobID][]*span

	capacity, waiting steps
	limits            map[events.LimitName]*limitRecord
}

type hostRecord struct {
	cpus int
	// joined is when the recording first had the host, and removed when it left, if it has.
	joined, removed time.Time
	// spans is in order of start.
	spans  []*span
	cores  cores
	outage *span
	// present is what the host adds to the pool's capacity.
	present int
}

// span is a [Bar] in absolute time. It has no end while it is open.
type span struct {
	Bar
	start, end time.Time
}

// Record begins a recording at a state, which it takes over.
func Record(state *projection.State) *Recording {
	r := &Recording{
		state: state, hosts: map[events.HostName]*hostRecord{}, runs: map[events.ClaimID][]*span{},
		reserved: map[events.JobID][]*span{}, limits: map[events.LimitName]*limitRecord{},
	}
	for _, h := range state.Hosts() {
		r.noteHost(h.Name)
		for _, c := range h.Claims {
			r.beginRun(c)
		}
	}
	for _, reservation := range state.Reservations() {
		r.reserve(reservation)
	}
	r.sample()
	return r
}

// Take adds the next commit. After an error the recording is of no further use.
func (r *Recording) Take(commit []events.Event) error {
	for i := range commit {
		if err := r.state.Apply(&commit[i]); err != nil {
			return err
		}
		r.note(commit[i].Data)
	}
	// A match, a hold or a removal ends a reservation with no event of its own.
	for job := range r.reserved {
		if r.state.Reservation(job) == nil {
			r.unreserve(job)
		}
	}
	r.sample()
	return nil
}

func (r *Recording) note(data events.Data) {
	switch e := data.(type) {
	case *events.SlotMatched:
		r.beginRun(r.state.Claim(e.Claim))
	case *events.ClaimDeactivated:
		r.endRun(e.ClaimRef)
	case *events.ClaimReleased:
		r.endRun(e.ClaimRef)
	case *events.ReservationMade:
		if !e.Turn {
			r.reserve(e)
		}
	case *events.HostJoined:
		r.noteHost(e.Host)
	case *events.HostAbsent:
		r.noteHost(e.Host)
	case *events.HostReturned:
		r.noteHost(e.Host)
	case *events.HostDrained:
		r.noteHost(e.Host)
	case *events.HostUndrained:
		r.noteHost(e.Host)
	case *events.HostUnhealthy:
		r.noteHost(e.Host)
	case *events.HostHealthy:
		r.noteHost(e.Host)
	case *events.HostRemoved:
		r.host(e.Host).removed = r.state.Time
	default:
	}
}

func (r *Recording) host(name events.HostName) *hostRecord {
	if r.hosts[name] == nil {
		r.hosts[name] = &hostRecord{joined: r.state.Time}
	}
	return r.hosts[name]
}

func (r *Recording) open(host *hostRecord, bar Bar) *span {
	s := &span{Bar: bar, start: r.state.Time}
	host.spans = append(host.spans, s)
	return s
}

func (r *Recording) beginRun(c *projection.Claim) {
	if c.Job == nil {
		return
	}
	host := r.host(c.Host.Name)
	bar := Bar{Kind: Run, Job: c.JobID, Owner: c.Owner, Node: c.Job.Origin.Node, Jobs: 1}
	if nodes := len(c.Job.Attempt.Nodes); nodes > 1 {
		bar.Nodes = nodes
	}
	for _, taken := range host.cores.take(c.Resources.CPUs, host.cpus) {
		bar.Core, bar.CPUs = taken.first, taken.count
		r.runs[c.ID] = append(r.runs[c.ID], r.open(host, bar))
	}
}

func (r *Recording) endRun(claim events.ClaimRef) {
	for _, s := range r.runs[claim.Claim] {
		s.end = r.state.Time
		r.host(claim.Host).cores.free(s.Core)
	}
	delete(r.runs, claim.Claim)
}

func (r *Recording) reserve(e *events.ReservationMade) {
	r.unreserve(e.Job)
	job := r.state.Job(e.Job)
	if job == nil {
		return
	}
	for _, slot := range e.Slots {
		s := r.open(r.host(slot.Host), Bar{Kind: Reservation, Job: e.Job, Owner: job.Origin.Owner, CPUs: slot.Resources.CPUs})
		s.end = e.Expires
		r.reserved[e.Job] = append(r.reserved[e.Job], s)
	}
}

func (r *Recording) unreserve(job events.JobID) {
	for _, s := range r.reserved[job] {
		s.end = earlier(s.end, r.state.Time)
	}
	delete(r.reserved, job)
}

func (r *Recording) noteHost(name events.HostName) {
	h, host := r.state.Host(name), r.host(name)
	if host.outage != nil {
		host.outage.end, host.outage = r.state.Time, nil
	}
	before := host.present
	host.cpus = h.Total().CPUs
	host.present, host.removed = host.cpus, time.Time{}
	switch {
	case h.Absent:
		host.outage, host.present = r.open(host, Bar{Kind: Absent}), 0
	case h.Unhealthy != "":
		host.outage = r.open(host, Bar{Kind: Unhealthy})
	case h.Drained:
		host.outage = r.open(host, Bar{Kind: Drained})
	}
	r.capacity.set(r.state.Time, r.capacity.last()+float64(host.present-before))
}

// Window is a stretch of time.
type Window struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// clip returns the part of a span that is in the window, in seconds from its start.
func (w Window) clip(s *span) (start, end float64, inside bool) {
	start, end = max(s.start.Sub(w.From).Seconds(), 0), w.seconds()
	if !s.end.IsZero() {
		end = min(end, s.end.Sub(w.From).Seconds())
	}
	return start, end, start < end
}

func (w Window) seconds() float64 { return w.To.Sub(w.From).Seconds() }

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
