package projection

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// mostTroubles bounds the failures, and the holds, that a message names.
const mostTroubles = 10

// Mail gathers what a cluster's message will say. It becomes owed when the
// cluster has finished, and once before that if holds leave it nothing to run.
// Its lists are replaced and never changed, so a copy may outlive the state.
type Mail struct {
	events.MailRef
	// DueAt and Tally are those of the event Due, which is 0 while nothing is owed.
	DueAt time.Time `json:"due_at,omitzero"`
	Tally Tally     `json:"tally,omitzero"`
	// OfEnd and OfHolds are who wants to hear of each.
	OfEnd   []string  `json:"of_end,omitempty"`
	OfHolds []string  `json:"of_holds,omitempty"`
	Failed  []Trouble `json:"failed,omitempty"`
	Held    []Trouble `json:"held,omitempty"`
	// Stalled says that the message about holds has been owed.
	Stalled bool `json:"stalled,omitempty"`
}

// Trouble is why some jobs did not succeed.
type Trouble struct {
	Jobs events.JobRange `json:"jobs"`
	Host events.HostName `json:"host,omitempty"`
	What string          `json:"what"`
}

// Final reports whether an owed message is about the cluster's end.
func (m *Mail) Final() bool { return m.Tally.Idle+m.Tally.Running+m.Tally.Held == 0 }

// To lists who an owed message is for.
func (m *Mail) To() []string {
	if m.Final() {
		return m.OfEnd
	}
	return m.OfHolds
}

// OwedMail returns the messages that are owed, oldest first.
func (s *State) OwedMail() (owed []Mail) {
	for _, m := range s.mail {
		if m.Due != 0 {
			owed = append(owed, m)
		}
	}
	slices.SortFunc(owed, func(a, b Mail) int { return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Cluster, b.Cluster)) })
	return owed
}

// OwesMail reports whether a message is still owed.
func (s *State) OwesMail(ref events.MailRef) bool {
	return ref.Due != 0 && s.mail[ref.Cluster].MailRef == ref
}

func (s *State) allMail() []Mail {
	return slices.SortedFunc(maps.Values(s.mail), func(a, b Mail) int { return cmp.Compare(a.Cluster, b.Cluster) })
}

// NotificationOf returns a job's own wish, or else the pool's default. That
// spares a workflow's nodes, each of which is a cluster, and a job that its user watches.
func (s *State) NotificationOf(spec *events.JobSpec) events.Notification {
	_, isNode := spec.Attributes[events.WorkflowAttribute]
	return cmp.Or(spec.Notification, when(!isNode && spec.Interactive == "", s.Config.Mail.Default), events.NotifyNever)
}

// noteMail takes in jobs that are held, or have left the state.
func (s *State) noteMail(j *Job) {
	if s.Config.Mail.Relay == "" && len(s.mail) == 0 {
		return
	}
	c, spec := j.Cluster, j.Spec.Get()
	m, known := s.mail[c.ID]
	if wish := s.NotificationOf(spec); wish != events.NotifyNever && s.Config.Mail.Relay != "" && m.gather(j, spec, wish) {
		m.Cluster, known = c.ID, true
	}
	n := c.Counts()
	stalled := n.Running == 0 && n.Held > 0 && (n.Idle == 0 || spec.MaxRunning > 0 && n.Held >= spec.MaxRunning)
	switch {
	case !known:
		return
	case c.records() == 0 && len(m.OfEnd) == 0:
		delete(s.mail, c.ID)
		return
	case c.records() == 0:
		m.Due, m.DueAt, m.Tally, m.Held = s.Seq, s.Time, c.Tally(), nil
	case stalled && len(m.OfHolds) > 0 && !m.Stalled:
		m.Due, m.DueAt, m.Tally, m.Held, m.Stalled = s.Seq, s.Time, c.Tally(), s.holdsOf(c), true
	}
	s.mail[c.ID] = m
}

// gather reports whether the jobs are worth a mail.
func (m *Mail) gather(j *Job, spec *events.JobSpec, wish events.Notification) bool {
	failed := j.State == events.Completed && !j.Succeeded()
	if failed && len(m.Failed) < mostTroubles {
		m.Failed = append(slices.Clip(m.Failed), troubleOf(j, j.Outcome()))
	}
	switch {
	case j.State == events.Held:
		if wish == events.NotifyComplete || j.Hold.Code == events.HoldByUser || j.Hold.Code == events.HoldSubmitted {
			return false
		}
		m.OfHolds = withRecipients(m.OfHolds, j, spec)
	case wish == events.NotifyAlways, wish == events.NotifyComplete && j.State == events.Completed,
		failed && *j.Past.Exit != events.Exit{Code: spec.SuccessExitCode}:
		m.OfEnd = withRecipients(m.OfEnd, j, spec)
	default:
		return false
	}
	return true
}

func withRecipients(list []string, j *Job, spec *events.JobSpec) []string {
	named, _ := Recipients(spec.NotifyUser)
	if len(named) == 0 {
		named = []string{string(j.Origin.Owner)}
	}
	for _, address := range named {
		if len(list) < MostRecipients && !slices.Contains(list, address) {
			list = append(slices.Clip(list), address)
		}
	}
	return list
}

func troubleOf(j *Job, what string) Trouble {
	trouble := Trouble{Jobs: j.Range(), What: what}
	if nodes := j.History().Nodes; len(nodes) > 0 {
		trouble.Host = nodes[0].Host
	}
	return trouble
}

func (s *State) holdsOf(c *Cluster) (held []Trouble) {
	for j := range s.Selected(c.ID.Target()) {
		if j.State != events.Held {
			continue
		}
		if held = append(held, troubleOf(j, j.Hold.Reason)); len(held) == mostTroubles {
			break
		}
	}
	return held
}

// settleMail ends a debt, unless a later message has taken its place.
func (s *State) settleMail(ref events.MailRef) {
	switch m := s.mail[ref.Cluster]; {
	case !s.OwesMail(ref):
	case m.Final():
		delete(s.mail, ref.Cluster)
	default:
		m.Due, m.DueAt, m.Tally, m.Held = 0, time.Time{}, Tally{}, nil
		s.mail[ref.Cluster] = m
	}
}
