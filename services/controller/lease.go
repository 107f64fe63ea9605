package controller

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	// absentAfter is how long a host may be silent and still get work.
	absentAfter = 30 * time.Second
	leaseCheck  = time.Second
	// The margin past a lease allows for clocks that drift, and for the killing.
	leastMargin, mostMargin = 2 * time.Second, 30 * time.Second
)

// leases knows until when each host's jobs may still be running. An agent counts
// its lease from when it asked, which is never after the controller heard it.
type leases struct {
	// initial is the contact of a host that this leader has not heard from.
	// It counts from our own election: the old leader's clock is unknown.
	initial  contact
	contacts map[events.HostName]contact
	next     time.Time
}

type contact struct {
	heard time.Time
	lease time.Duration
	// expires is when the host's jobs are surely dead, and orphansExpire when
	// those of an agent that another has replaced are.
	expires, orphansExpire time.Time
	// noOrphans spares the look at a host's claims each second.
	noOrphans bool
}

func newLeases(now time.Time, state *projection.State) leases {
	lease := state.Config.JobLease.Duration()
	if now.Before(state.FormerLease.Until) {
		lease = max(lease, state.FormerLease.Length.Duration())
	}
	expires := expiry(now, lease)
	return leases{initial: contact{heard: now, lease: lease, expires: expires, orphansExpire: expires}, contacts: map[events.HostName]contact{}}
}

func expiry(heard time.Time, lease time.Duration) time.Time {
	return heard.Add(lease + min(max(lease/10, leastMargin), mostMargin))
}

func (l *leases) contact(host events.HostName) contact {
	if c, ok := l.contacts[host]; ok {
		return c
	}
	return l.initial
}

func (l *leases) renew(state *projection.State, host events.HostName, now time.Time) {
	c := l.contact(host)
	c.heard, c.lease = now, state.Config.JobLease.Duration()
	// The agent learns of a shorter lease only from an answer, which may be lost.
	if expires := expiry(now, c.lease); expires.After(c.expires) || len(state.Host(host).Claims) == 0 {
		c.expires = expires
	}
	l.contacts[host] = c
}

// lengthen takes in the configured lease. An agent may learn of a longer one
// from the answer to a request that was heard before the change.
func (l *leases) lengthen(lease time.Duration) {
	lengthened := func(c contact) contact {
		if expires := expiry(c.heard, lease); expires.After(c.expires) {
			c.expires = expires
		}
		return c
	}
	l.initial = lengthened(l.initial)
	for host, c := range l.contacts {
		l.contacts[host] = lengthened(c)
	}
}

// replace notes that another agent has taken a host's name.
func (l *leases) replace(host events.HostName) {
	c := l.contact(host)
	c.orphansExpire, c.noOrphans = c.expires, false
	l.contacts[host] = c
}

// check acts on hosts that have been silent for too long, and returns when to check again.
func (l *leases) check(tx *rules.Tx, now time.Time) time.Time {
	if now.Before(l.next) {
		return l.next
	}
	l.next = now.Add(leaseCheck)
	for _, h := range tx.State.Hosts() {
		c := l.contact(h.Name)
		if !h.Absent && now.Sub(c.heard) > min(absentAfter, c.lease) {
			tx.Silent(h)
		}
		if !now.After(c.expires) && (c.noOrphans || !now.After(c.orphansExpire)) {
			continue
		}
		if !c.noOrphans && !slices.ContainsFunc(h.Claims, (*projection.Claim).Orphaned) {
			c.noOrphans = true
			l.contacts[h.Name] = c
		}
		expired := func(claim *projection.Claim) bool {
			if claim.Orphaned() {
				return now.After(c.orphansExpire)
			}
			return now.After(c.expires)
		}
		for _, claim := range h.Claims {
			if claim.Phase == projection.Active && expired(claim) {
				tx.Expire(h, "its lease ran out", expired)
				break
			}
		}
	}
	return l.next
}
