package events

import (
	"slices"
	"strings"
)

// Notification says when a job's end is worth a mail.
type Notification string

// The notifications.
const (
	NotifyNever Notification = "never"
	// NotifyAlways is for any end, a removal too, and for a hold that no person made.
	NotifyAlways Notification = "always"
	// NotifyComplete is for an exit, with any code or signal.
	NotifyComplete Notification = "complete"
	// NotifyError is for a failure, and for a hold that no person made.
	NotifyError Notification = "error"
)

// Notifications lists them in the order of HTCondor's JobNotification, from 0.
func Notifications() []Notification {
	return []Notification{NotifyNever, NotifyAlways, NotifyComplete, NotifyError}
}

// Number is the job's JobNotification.
func (n Notification) Number() int { return max(slices.Index(Notifications(), n), 0) }

// MailConfig says how the pool sends mail. Without a relay it sends none.
type MailConfig struct {
	Relay   string `json:"relay,omitempty" doc:"HOST:PORT of the SMTP server."`
	From    string `json:"from,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
	Domain  string `json:"domain,omitempty" doc:"Completes an address that is only a name."`
	User    string `json:"user,omitempty"`
	// PasswordFile is on the servers. What it holds never enters the log.
	PasswordFile string       `json:"password_file,omitempty"`
	Default      Notification `json:"default,omitempty" doc:"For jobs that give no notification."`
}

// MailRef names one message about a cluster.
type MailRef struct {
	Cluster ClusterID `json:"cluster"`
	// Due is the event with which the message came to be owed.
	Due Seq `json:"due"`
}

func (r MailRef) subject() string { return "the mail about cluster " + r.Cluster.Target().String() }

// MailSent says that the relay has taken a message.
type MailSent struct {
	MailRef
	To []string `json:"to"`
}

// Type implements [Data].
func (*MailSent) Type() Type { return TypeMailSent }

func (e *MailSent) sentence() string { return e.subject() + " was sent to " + strings.Join(e.To, ", ") }

// MailFailed says that a message is given up.
type MailFailed struct {
	MailRef
	Reason string `json:"reason"`
}

// Type implements [Data].
func (*MailFailed) Type() Type { return TypeMailFailed }

func (e *MailFailed) sentence() string { return because(e.subject()+" is given up", e.Reason) }
