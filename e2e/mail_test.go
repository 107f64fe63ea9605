package e2e

import (
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// relayScript has aiosmtpd keep mail in a maildir. It knows no user "gone", and
// greylists "grey". With a certificate, it wants STARTTLS and a password.
const relayScript = `
import signal, ssl, sys
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import AuthResult

class Relay(Mailbox):
    greeted = False
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 no such user"
        if address.startswith("grey@") and not self.greeted:
            self.greeted = True
            return "451 try later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

maildir, host, port, *pem = sys.argv[1:]
options = {}
if pem:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*pem)
    options = dict(tls_context=tls, require_starttls=True, auth_required=True,
        authenticator=lambda *a: AuthResult(success=tuple(a[-1]) == (b"pool", b"sesame"), handled=False))
Controller(Relay(maildir), hostname=host, port=int(port), server_hostname="relay", ready_timeout=60, **options).start()
signal.pause()
`

// relay is a real SMTP server on loopback.
type relay struct {
	t                *testing.T
	address, maildir string
}

func newRelay(t *testing.T) relay {
	t.Helper()
	need.Program(t, "aiosmtpd")
	// The test certificate is for this address.
	return relay{t, need.Address(t, 3), filepath.Join(pool.Dir(t), "mail")}
}

func (r relay) start(pem ...string) {
	host, port, _ := net.SplitHostPort(r.address)
	pool.SpawnBinary(r.t, "/usr/bin/python3", nil, append([]string{"-c", relayScript, r.maildir, host, port}, pem...)...)
}

type letter struct {
	mail.Header
	subject, body string
}

// about returns the messages about a cluster.
func (r relay) about(id events.JobID) (letters []letter) {
	r.t.Helper()
	for _, path := range pool.Must(filepath.Glob(r.maildir + "/new/*")).Or(r.t) {
		message := pool.Must(mail.ReadMessage(strings.NewReader(string(pool.Must(os.ReadFile(path)).Or(r.t))))).Or(r.t)
		subject := pool.Must(new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))).Or(r.t)
		if strings.HasPrefix(subject, "[Roost] Cluster "+id.Cluster.Target().String()+" ") {
			letters = append(letters, letter{message.Header, subject, string(pool.Must(io.ReadAll(quotedprintable.NewReader(message.Body))).Or(r.t))})
		}
	}
	return letters
}

// only waits until the log says that a cluster's mail is sent, and checks that the relay has it once.
func (r relay) only(p *pool.Pool, id events.JobID, to, subject string, body ...string) letter {
	r.t.Helper()
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeMailSent}}, func(e events.Event) bool { return e.Data.(*events.MailSent).Cluster == id.Cluster })
	letters := r.about(id)
	if len(letters) != 1 {
		r.t.Fatalf("the relay has %d messages about %s: %+v", len(letters), id, letters)
	}
	got := letters[0]
	if got.Get("X-RcptTo") != to || !strings.HasSuffix(got.subject, subject) {
		r.t.Errorf("got %q for %s, want %q for %s", got.subject, got.Get("X-RcptTo"), subject, to)
	}
	for _, want := range body {
		if !strings.Contains(got.body, want) {
			r.t.Errorf("the message lacks %q:\n%s", want, got.body)
		}
	}
	return got
}

func mailed(script string, count int, wish events.Notification, to string) api.JobSpec {
	spec := pool.Shell(script)
	spec.Owner, spec.Count, spec.Notification, spec.NotifyUser = "alice", count, wish, to
	return spec
}

func TestOneMailForACluster(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	r.start()
	p := pool.Up(t, "--cpus=4", pool.Config(t, "SMTP_SERVER = "+r.address, "UID_DOMAIN = lab.example", "CONDOR_ADMIN = help", "JOB_DEFAULT_NOTIFICATION = Error"))
	removed := mailed("true", 2, events.NotifyComplete, "")
	removed.Hold = true
	quiet := []events.JobID{p.Submit(mailed("true", 2, "", "")), p.Submit(mailed("false", 1, events.NotifyNever, "")), p.Submit(removed)}
	p.MustRun("rm", quiet[2].Cluster.Target().String())
	for _, id := range quiet {
		p.AwaitCluster(id.Cluster)
	}

	sweep := mailed("exit $(($ROOST_PROCESS < 12 ? 3 : 0))", 30, events.NotifyComplete, "Ann <ann@else.example>, bob")
	sweep.BatchName = "größe\r\nBcc: eve@else.example\r\n\r\n."
	got := r.only(p, p.Submit(sweep), "ann@else.example, bob@lab.example", `(größe\r\nBcc: eve@else.example\r\n\r\n.) has finished: 18 succeeded, 12 failed`,
		": exited with code 3\n", "and 2 more")
	if got.Get("Bcc") != "" || got.Get("From") != "<roost@lab.example>" || got.Get("Reply-To") != "<help@lab.example>" {
		t.Errorf("the headers are %v", got.Header)
	}

	odd := pool.Must(p.Admin.Submit(p.Context(), mailed("false", 1, "", "x@else.example\r\nBcc: eve@else.example"))).Or(t)
	if r.only(p, odd.First, "alice@lab.example", "1 failed"); !strings.Contains(odd.Warning, "is no address") {
		t.Errorf("the warning is %q", odd.Warning)
	}
	r.only(p, p.Submit(mailed("true", 1, events.NotifyAlways, "grey")), "grey@lab.example", "1 succeeded")
	r.only(p, p.Submit(mailed("true", 1, events.NotifyAlways, "gone bob")), "bob@lab.example", "1 succeeded")
	if failed := p.Await(sdk.EventFilter{Types: []events.Type{events.TypeMailFailed}}, nil); !strings.Contains(events.Describe(failed.Data), "no such user") {
		t.Errorf("the log says: %s", events.Describe(failed.Data))
	}
	held := mailed("", 3, events.NotifyError, "")
	held.Executable = "/no/such/program"
	r.only(p, p.Submit(held), "alice@lab.example", "is held: 3 held", "cannot run /no/such/program", "roost release")

	for _, id := range quiet {
		if letters := r.about(id); letters != nil {
			t.Errorf("nobody asked for %+v", letters)
		}
	}
	p.Verify()
}

func TestMailStaysOwedThroughAChangeOfLeader(t *testing.T) {
	t.Parallel()
	r, nats := newRelay(t), existingNATS(t)
	cert, key := certificate(t)
	flags := append(slices.Clone(nats), pool.Config(t, "SMTP_SERVER = "+r.address, "EMAIL_DOMAIN = lab.example", "MAIL_FROM = The pool <pool@lab.example>",
		"SMTP_USER = pool", "SMTP_PASSWORD_FILE = "+pool.WriteFile(t, pool.Dir(t), "password", "sesame\r\n")))
	controller := func(name string) *pool.Process {
		return pool.Spawn(t, []string{"SSL_CERT_FILE=" + cert}, append([]string{"server", "--services=controller", "--name", name, "--data", pool.Dir(t)}, flags...)...)
	}
	first := controller("first")
	p := pool.Serve(t, append(nats, "--services=gateway")...)
	spec := mailed("true", 2, events.NotifyComplete, "")
	spec.Noop = true
	id := p.Submit(spec)
	pool.Eventually(t, "the leader to miss the relay", func() bool { return strings.Contains(first.Output(), "cannot send mail") })
	first.Stop(t)
	r.start(cert, key)
	controller("second")
	if got := r.only(p, id, "alice@lab.example", "2 succeeded"); got.Get("X-MailFrom") != "pool@lab.example" {
		t.Errorf("the headers are %v", got.Header)
	}
	if strings.Contains(p.MustRun("audit", "export"), "sesame") {
		t.Error("the password is in the log")
	}
}

func TestAPasswordFileThatHangsHoldsUpNoStop(t *testing.T) {
	t.Parallel()
	password := filepath.Join(pool.Dir(t), "password")
	pool.Must(0, syscall.Mkfifo(password, 0o600)).Or(t)
	p := pool.Serve(t, pool.Config(t, "SMTP_SERVER = "+need.Address(t, 1), "EMAIL_DOMAIN = lab.example", "SMTP_USER = pool", "SMTP_PASSWORD_FILE = "+password))
	spec := mailed("true", 1, events.NotifyComplete, "")
	spec.Noop = true
	p.Submit(spec)
	var silent *os.File
	pool.Eventually(t, "the server to open the file", func() bool {
		silent, _ = os.OpenFile(password, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return silent != nil
	})
	defer silent.Close()
	if p.Server.Stop(t) != 0 {
		t.Error("the server did not stop cleanly")
	}
}
