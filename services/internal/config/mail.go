package config

import (
	"cmp"
	"net"
	"net/mail"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

func mailSettings() []string {
	return []string{"SMTP_SERVER", "SMTP_USER", "SMTP_PASSWORD_FILE", "MAIL_FROM", "CONDOR_ADMIN", "EMAIL_DOMAIN", "UID_DOMAIN", "JOB_DEFAULT_NOTIFICATION"}
}

var domainPattern = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// mail reads the other settings only beside a relay: HTCondor's files have some of them for other ends.
func (v *view) mail() (config events.MailConfig) {
	if text, def := v.own("JOB_DEFAULT_NOTIFICATION"); def != nil {
		if config.Default = events.Notification(strings.ToLower(text)); !slices.Contains(events.Notifications(), config.Default) {
			v.failf(def, "%q is not NEVER, ALWAYS, COMPLETE or ERROR%s", macro.Excerpt(text), commentHint(text))
		}
	}
	text, relay := v.own("SMTP_SERVER")
	if relay == nil {
		return config
	}
	if config.Relay = relayAddress(text); config.Relay == "" {
		v.failf(relay, "%q is not HOST or HOST:PORT%s", macro.Excerpt(text), commentHint(text))
	}
	config.Domain = v.mailDomain(relay)
	config.From = cmp.Or(v.mailAddress("MAIL_FROM", config.Domain), "roost@"+config.Domain)
	config.ReplyTo = v.mailAddress("CONDOR_ADMIN", config.Domain)
	var user, password *macro.Def
	config.User, user = v.own("SMTP_USER")
	config.PasswordFile, password = v.own("SMTP_PASSWORD_FILE")
	switch {
	case (user == nil) != (password == nil):
		v.failf(cmp.Or(user, password), "SMTP_USER and SMTP_PASSWORD_FILE go together")
	case password != nil && !filepath.IsAbs(config.PasswordFile):
		v.failf(password, "%q is not an absolute path", macro.Excerpt(config.PasswordFile))
	}
	return config
}

// relayAddress returns HOST:PORT, or "".
func relayAddress(text string) string {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), "25"
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || !domainPattern().MatchString(host) && net.ParseIP(host) == nil {
		return ""
	}
	return net.JoinHostPort(host, port)
}

func (v *view) mailDomain(relay *macro.Def) string {
	for _, name := range []string{"EMAIL_DOMAIN", "UID_DOMAIN", "FULL_HOSTNAME"} {
		text, def := v.text(name)
		if domainPattern().MatchString(text) {
			return text
		} else if def != nil && name == "EMAIL_DOMAIN" {
			v.failf(def, "%q is not a domain, such as example.org%s", macro.Excerpt(text), commentHint(text))
		}
	}
	v.failf(relay, "it needs an EMAIL_DOMAIN, to make addresses of users' names")
	return ""
}

// mailAddress completes a bare name with the domain.
func (v *view) mailAddress(name, domain string) string {
	text, def := v.own(name)
	if def == nil {
		return ""
	}
	address := text
	if !strings.Contains(text, "@") {
		address += "@" + domain
	}
	if _, err := mail.ParseAddress(address); err != nil {
		v.failf(def, "%q is not one mail address%s", macro.Excerpt(text), commentHint(text))
	}
	return address
}
