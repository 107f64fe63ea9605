package broker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// existingNATS runs a server as its admin would, and returns its address.
func existingNATS(t *testing.T, jetstream, rest string) string {
	t.Helper()
	opts := must(server.ProcessConfigFile(writeFile(t, fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream { store_dir: %q, %s }\n%s", t.TempDir(), jetstream, rest))))(t)
	opts.NoSigs = true
	s := must(server.NewServer(opts))(t)
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

func TestAnExistingNATSWithTLSAndAnNKey(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	user := must(nkeys.CreateUser())(t)
	address := existingNATS(t, "sync_interval: always", fmt.Sprintf(
		"tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true }\nauthorization { users: [{nkey: %[3]s}] }", cert, key, must(user.PublicKey())(t)))
	cfg := Config{DataDir: t.TempDir(), URL: "tls://" + address, TLSCA: cert, TLSCert: cert, TLSKey: key}
	wantRefusal(t, cfg, "Authorization Violation")
	cfg.NKeyFile = writeFile(t, string(must(user.Seed())(t))+"\r\n")
	b, log := start(t, cfg)
	appendNote(t, must(b.Journal(t.Context()))(t))
	if !strings.Contains(log.String(), "cannot tell whether NATS syncs") {
		t.Errorf("it logged %q", log)
	}
}

func TestSyncingIsCheckedWhereNATSTells(t *testing.T) {
	t.Parallel()
	const accounts = `
		system_account: SYS
		accounts {
			SYS { exports: [{service: "$SYS.REQ.SERVER.*.JSZ"}] }
			ROOST {
				jetstream: enabled, users: [{user: roost, password: secret}]
				imports: [{service: {account: SYS, subject: "$SYS.REQ.SERVER.*.JSZ"}}]
			}
		}`
	for interval, want := range map[string]string{"always": "", "2m": "NATS acknowledges before it syncs"} {
		b, log := start(t, Config{DataDir: t.TempDir(), URL: "nats://roost:secret@" + existingNATS(t, fmt.Sprintf("sync_interval: %q", interval), accounts)})
		appendNote(t, must(b.Journal(t.Context()))(t))
		if got := log.String(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("with %s it logged %q", interval, got)
		}
	}
}

func TestAnExistingNATSAtItsLimitIsFull(t *testing.T) {
	t.Parallel()
	b, _ := start(t, Config{DataDir: t.TempDir(), URL: existingNATS(t, "", "no_auth_user: u, accounts { A { jetstream { max_file: 100K }, users: [{user: u}] } }")})
	j := must(b.Journal(t.Context()))(t)
	at := appendNote(t, j)
	wantFull(must(j.NewWriter(t.Context(), at))(t).Append(t.Context(), after(at, note(200_000))))(t)
}

func TestOldNATSIsRefused(t *testing.T) {
	t.Parallel()
	for version, ok := range map[string]bool{"2.9.25": false, "2.10.29": false, "2.11.0-RC.1": true, "3.0.0": true} {
		if err := checkVersion(version); (err == nil) != ok {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestTLSIsAskedOfANATSOnAnotherMachine(t *testing.T) {
	for list, want := range map[string]bool{
		"127.0.0.1:4222": false, "nats://u:p@localhost, [::1]:4222": false,
		"nats1": true, "nats://127.0.0.1:4222,nats://u:p@nats2:4222": true, "localhost:p@nats1:4222": true,
	} {
		if leavesMachine(list) != want {
			t.Errorf("%s: want %t", list, want)
		}
	}
}
