package mailer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
)

const (
	// implicitTLSPort speaks TLS from the first byte. On any other it is asked for with STARTTLS.
	implicitTLSPort = 465
	relayPatience   = time.Minute
)

// fault is whose it is that a message did not go.
type fault int

const (
	noFault fault = iota
	// refused and putOff are the relay's answers about one message: never, and not now.
	refused
	putOff
	// relayDown is all else, a wrong password too: no message can go until someone mends it.
	relayDown
)

// errUnsendable marks a message that cannot even be written.
var errUnsendable = errors.New("the message cannot be addressed")

func faultOf(err error) fault {
	const closing, signInFirst = 421, 530
	answer, answered := errors.AsType[*mail.SendError](err)
	switch {
	case err == nil:
		return noFault
	case errors.Is(err, errUnsendable):
		return refused
	case !answered || answer.Reason == mail.ErrSMTPMailFrom || answer.Reason == mail.ErrConnCheck:
		return relayDown
	case answer.ErrorCode() == 0 || answer.ErrorCode() == closing || answer.ErrorCode() == signInFirst:
		return relayDown
	case answer.IsTemp():
		return putOff
	}
	return refused
}

// overRecipient reports whether the relay took a message for nobody because it would not for somebody.
func overRecipient(err error) bool {
	answer, answered := errors.AsType[*mail.SendError](err)
	return answered && answer.Reason == mail.ErrSMTPRcptTo && faultOf(err) != relayDown
}

// send hands one message to the relay.
func send(ctx context.Context, config *events.MailConfig, message *mail.Msg) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := clientFor(ctx, config)
	if err != nil {
		return err
	}
	// A failure to part with the relay comes after it has taken the message.
	if err := client.DialAndSendWithContext(ctx, message); !message.IsDelivered() {
		return err
	}
	return nil
}

// clientFor returns a client whose connection ends with ctx.
func clientFor(ctx context.Context, config *events.MailConfig) (*mail.Client, error) {
	host, portText, _ := net.SplitHostPort(config.Relay) // The config's reader has checked it.
	port, _ := strconv.Atoi(portText)
	// Without a password, a relay may be spoken to in the clear, so a certificate that
	// cannot be checked is no worse (RFC 7435). With one, the relay must prove its name.
	secure := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12, InsecureSkipVerify: config.User == "" && port != implicitTLSPort}
	policy, auth, dial := mail.TLSOpportunistic, mail.SMTPAuthNoAuth, new(net.Dialer).DialContext
	var password []byte
	if config.User != "" {
		var err error
		if password, err = patient.ReadFile(ctx, config.PasswordFile); err != nil {
			return nil, fmt.Errorf("SMTP_PASSWORD_FILE: %w", err)
		}
		policy, auth = mail.TLSMandatory, mail.SMTPAuthAutoDiscover
	}
	if port == implicitTLSPort {
		if policy, dial = mail.NoTLS, (&tls.Dialer{Config: secure}).DialContext; config.User != "" {
			auth = mail.SMTPAuthPlain
		}
	}
	return mail.NewClient(host, mail.WithPort(port), mail.WithTimeout(relayPatience), mail.WithTLSPolicy(policy), mail.WithTLSConfig(secure),
		mail.WithSMTPAuth(auth), mail.WithUsername(config.User), mail.WithPassword(strings.Trim(string(password), "\ufeff\r\n")),
		mail.WithDialContextFunc(func(dialling context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(dialling, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		}))
}
