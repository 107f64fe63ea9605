package rules

import (
	"cmp"
	"fmt"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Mail is the leader's word of a message: who it went to, and why it is given up for any others.
type Mail struct {
	events.MailRef
	To      []string `json:"to,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

// settleMail passes over a repeat.
func (tx *Tx) settleMail(by events.Actor, m *Mail) {
	if !tx.State.OwesMail(m.MailRef) {
		return
	}
	if len(m.To) > 0 {
		tx.emit(by, &events.MailSent{MailRef: m.MailRef, To: m.To})
	}
	if m.Failure != "" || len(m.To) == 0 {
		tx.emit(by, &events.MailFailed{MailRef: m.MailRef, Reason: clip(m.Failure)})
	}
}

// warnOfMail says where mail will not go as asked. That changes no result, so it refuses nothing.
func (a *admission) warnOfMail(spec *events.ClusterSpec) {
	config := &a.State.Config.Mail
	recipients, last := map[string]bool{}, ""
	for i := range spec.Jobs {
		wish := cmp.Or(spec.Jobs[i].Notification, spec.Common.Notification, config.Default, events.NotifyNever)
		user := cmp.Or(spec.Jobs[i].NotifyUser, spec.Common.NotifyUser)
		switch {
		case wish == events.NotifyNever:
			continue
		case config.Relay == "":
			a.warn("notification: no mail is sent, since the pool has no SMTP_SERVER")
			return
		case user == last:
			continue
		}
		last = user
		addresses, bad := projection.Recipients(user)
		if bad != "" && len(addresses) == 0 {
			a.warn(fmt.Sprintf("notify_user: %.100q is no address, so the mail goes to the jobs' owner", bad))
		} else if bad != "" {
			a.warn(fmt.Sprintf("notify_user: %.100q is no address, and gets no mail", bad))
		}
		for _, address := range addresses {
			recipients[address] = true
		}
		if len(recipients) > projection.MostRecipients {
			a.warn(fmt.Sprintf("notify_user: only %d addresses get a cluster's mail", projection.MostRecipients))
			return
		}
	}
}
