package config

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestMailSettings(t *testing.T) {
	for text, mail := range map[string]events.MailConfig{
		"UID_DOMAIN = *\nCONDOR_ADMIN = two words":                 {},
		"SMTP_SERVER = relay\nUID_DOMAIN = lab\nCONDOR_ADMIN = it": {Relay: "relay:25", Domain: "lab", From: "roost@lab", ReplyTo: "it@lab"},
		"smtp_server = [::1]:587\r\nUID_DOMAIN = lab\r\nEMAIL_DOMAIN = uni.example\r\nMAIL_FROM = Pool <p@lab>\r\nJOB_DEFAULT_NOTIFICATION = ERROR": {
			Relay: "[::1]:587", Domain: "uni.example", From: "Pool <p@lab>", Default: events.NotifyError,
		},
	} {
		want := events.DefaultPoolConfig()
		want.Mail = mail
		wantPool(t, mustLoad(t, text), want)
	}
	for text, want := range map[string]string{
		"SMTP_SERVER = relay:smtp":                 "not HOST or HOST:PORT",
		"SMTP_SERVER = relay # ours":               "a comment needs a line of its own",
		"SMTP_SERVER = relay\nSMTP_USER = pool":    "go together",
		"SMTP_SERVER = relay\nEMAIL_DOMAIN = @lab": "not a domain",
		"SMTP_SERVER = relay\nMAIL_FROM = a@b, c":  "not one mail address",
		"JOB_DEFAULT_NOTIFICATION = sometimes":     "not NEVER",
	} {
		if _, err := mustLoad(t, text).Pool(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
