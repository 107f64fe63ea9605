// Package mailer sends the mail that the pool owes, through the site's relay.
//
// A message stays owed in the pool's state until the relay has taken it and the
// log says so. A leader that dies between the two leaves it to be sent again,
// with the same Message-ID.
package mailer

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

const (
	// lookEvery is also the shortest wait after a failure. The wait grows with the failure's age, up to longestPause.
	lookEvery    = 500 * time.Millisecond
	longestPause = 10 * time.Minute
	// giveUpAfter is what mail servers commonly allow.
	giveUpAfter = 5 * 24 * time.Hour
	// mostOwed bounds one owner's messages. Past it, the oldest are given up.
	mostOwed = 1000
)

// Config is what a mailer runs on.
type Config struct {
	Replica *replica.Replica
	Bus     *bus.Client
	// Leading reports whether this server may still speak for the pool.
	Leading func() bool
	Logger  *slog.Logger
}

type mailer struct {
	Config
	config events.MailConfig
	// relay is the setback that all messages share.
	relay      setback
	deliveries map[events.MailRef]*delivery
}

type setback struct {
	since, until time.Time
	cause        error
}

func (s setback) again(cause error) setback {
	now := time.Now()
	if s.since.IsZero() {
		s.since = now
	}
	return setback{s.since, now.Add(min(lookEvery+now.Sub(s.since)/2, longestPause)), cause}
}

// Run sends until ctx ends.
func Run(ctx context.Context, config Config) {
	m := &mailer{Config: config}
	for transport.Sleep(ctx, lookEvery) == nil {
		m.round(ctx)
	}
}

func (m *mailer) round(ctx context.Context) {
	var owed []projection.Mail
	m.Replica.View(func(state *projection.State) {
		if owed = state.OwedMail(); m.config != state.Config.Mail {
			m.config, m.relay = state.Config.Mail, setback{}
		}
	})
	behind := map[events.UserName]int{}
	for i := range owed {
		behind[owed[i].Tally.Owner]++
	}
	earlier := m.deliveries
	m.deliveries = make(map[events.MailRef]*delivery, len(owed))
	for i := range owed {
		mail := &owed[i]
		if m.deliveries[mail.MailRef] = earlier[mail.MailRef]; earlier[mail.MailRef] == nil {
			m.deliveries[mail.MailRef] = &delivery{pending: addresses(&m.config, mail), word: rules.Mail{MailRef: mail.MailRef}}
		}
		if word := m.deal(ctx, mail, behind[mail.Tally.Owner]); word != nil {
			m.record(ctx, word)
			behind[mail.Tally.Owner]--
		}
	}
}

// deal returns what the log should say of a message, or nil if it stays owed.
func (m *mailer) deal(ctx context.Context, mail *projection.Mail, behind int) *rules.Mail {
	d, now := m.deliveries[mail.MailRef], time.Now()
	if m.config.Relay == "" {
		return d.giveUp("the pool no longer has an SMTP_SERVER")
	}
	if now.After(m.relay.until) && now.After(d.until) && ctx.Err() == nil && m.Leading() {
		switch err := d.try(ctx, &m.config, mail, d.pending); faultOf(err) {
		case noFault, refused:
			m.relay = setback{}
			return &d.word
		case putOff:
			m.relay, d.setback = setback{}, d.again(err)
		case relayDown:
			if fmt.Sprint(m.relay.cause) != err.Error() && ctx.Err() == nil {
				m.Logger.Warn("cannot send mail, and will keep trying", "relay", m.config.Relay, "error", err)
			}
			m.relay = m.relay.again(err)
		}
	}
	switch cause := cmp.Or(d.cause, m.relay.cause); {
	case cause == nil:
	case now.Sub(mail.DueAt) > giveUpAfter:
		return d.giveUp("it could not be sent for five days: %v", cause)
	case behind > mostOwed:
		return d.giveUp("%s is owed over %d messages: %v", mail.Tally.Owner, mostOwed, cause)
	}
	return nil
}

// delivery is how far one message has come.
type delivery struct {
	setback
	pending []string
	word    rules.Mail
}

func (d *delivery) giveUp(format string, args ...any) *rules.Mail {
	d.word.Failure = fmt.Sprintf(format, args...)
	return &d.word
}

// try sends to some of those who are pending. It returns nil if none of them is any more.
func (d *delivery) try(ctx context.Context, config *events.MailConfig, mail *projection.Mail, to []string) error {
	to = slices.Clone(to)
	message, err := compose(config, mail, to)
	if err == nil {
		err = send(ctx, config, message)
	}
	switch fault := faultOf(err); {
	case len(to) > 1 && overRecipient(err):
		// One bad address must not cost the others their mail.
		err = nil
		for i := range to {
			err = cmp.Or(d.try(ctx, config, mail, to[i:i+1]), err)
		}
		return err
	case fault == noFault:
		d.word.To = append(d.word.To, to...)
	case fault == refused:
		d.word.Failure = err.Error()
	default:
		return err
	}
	d.pending = slices.DeleteFunc(d.pending, func(address string) bool { return slices.Contains(to, address) })
	return nil
}

// record returns once the replica has the word, so that the next round does not send the message again.
func (m *mailer) record(ctx context.Context, word *rules.Mail) {
	if word.Failure != "" {
		m.Logger.Warn("gave up a mail", "cluster", word.Cluster, "reason", word.Failure)
	}
	for pauses := (transport.Backoff{}); ; {
		result, err := m.Bus.Do(ctx, &rules.Command{By: rules.Server(), Mail: word})
		if err == nil && m.Replica.Wait(ctx, result.Seq) == nil || transport.Sleep(ctx, pauses.Next()) != nil {
			return
		}
	}
}
