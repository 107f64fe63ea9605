package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// certificate writes one for loopback that is its own authority.
func certificate(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key := pool.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).Or(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv4(127, 0, 0, 3)}}
	write := func(kind string, der []byte) string {
		return pool.WriteFile(t, pool.Dir(t), "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", pool.Must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)).Or(t)),
		write("PRIVATE KEY", pool.Must(x509.MarshalPKCS8PrivateKey(key)).Or(t))
}

// existingNATS runs a NATS that wants TLS and a user's JWT. It returns the
// flags that reach it, the last of which has the credentials.
func existingNATS(t *testing.T) []string {
	t.Helper()
	pair := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		keys := pool.Must(create()).Or(t)
		return keys, pool.Must(keys.PublicKey()).Or(t)
	}
	operator, operatorID := pair(nkeys.CreateOperator)
	_, systemID := pair(nkeys.CreateAccount)
	account, accountID := pair(nkeys.CreateAccount)
	roost, roostID := pair(nkeys.CreateUser)
	rights := jwt.NewAccountClaims(accountID)
	rights.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: jwt.NoLimit, DiskStorage: jwt.NoLimit}
	signed := func(claims jwt.Claims, by nkeys.KeyPair) string { return pool.Must(claims.Encode(by)).Or(t) }

	cert, key := certificate(t)
	dir := pool.Dir(t)
	options := pool.Must(server.ProcessConfigFile(pool.WriteFile(t, dir, "nats.conf", fmt.Sprintf(`
		listen: "127.0.0.1:-1"
		jetstream { store_dir: %q, sync_interval: always }
		tls { cert_file: %q, key_file: %q, timeout: 30 }
		operator: %q, system_account: %s
		resolver: MEMORY, resolver_preload { %[5]s: %q, %s: %q }`,
		dir, cert, key, signed(jwt.NewOperatorClaims(operatorID), operator),
		systemID, signed(jwt.NewAccountClaims(systemID), operator), accountID, signed(rights, operator))))).Or(t)
	options.NoSigs = true
	nats := pool.Must(server.NewServer(options)).Or(t)
	nats.Start()
	t.Cleanup(nats.Shutdown)
	if !nats.ReadyForConnections(pool.Patience) {
		t.Fatal("NATS did not start")
	}
	credentials := pool.Must(jwt.FormatUserConfig(signed(jwt.NewUserClaims(roostID), account), pool.Must(roost.Seed()).Or(t))).Or(t)
	return []string{"--nats=tls://" + nats.Addr().String(), "--nats-ca=" + cert, "--nats-creds=" + pool.WriteFile(t, dir, "roost.creds", string(credentials))}
}

func TestEachServiceRunsAloneOnAnExistingNATS(t *testing.T) {
	t.Parallel()
	nats := existingNATS(t)
	alone := func(service, name string, flags []string) *pool.Process {
		return pool.Spawn(t, nil, slices.Concat([]string{"server", "--services", service, "--name", name, "--data", pool.Dir(t)}, flags)...)
	}
	if stranger := alone("controller", "stranger", nats[:2]); stranger.Wait(t) == 0 || !strings.Contains(stranger.Output(), "Authorization Violation") {
		t.Errorf("without credentials: %s", stranger.Output())
	}
	first := alone("controller", "first", nats)
	p := pool.Serve(t, append(nats, "--services=gateway")...)
	alone("controller", "second", nats)
	alone("dedicated", "gangs", nats)
	p.Agent("node", "--cpus", "3")

	gate := pool.NewGate(t)
	running := p.Submit(pool.Shell(gate.Wait()))
	p.AwaitState(running, "running")
	first.Kill(t)
	pool.Eventually(t, "the second controller to lead", func() bool { return p.Admin.Ready(t.Context()) == nil })

	gang := pool.Shell("echo $ROOST_NODES")
	gang.Universe, gang.MachineCount = events.Parallel, 2
	id := p.Submit(gang)
	gate.Open()
	p.AwaitCluster(id.Cluster)
	if job := p.AwaitState(running, "completed"); job.Attempts != 1 || p.Stdout(id) != "2\n" {
		t.Errorf("the job ran %d times, and the gang printed %q", job.Attempts, p.Stdout(id))
	}
	p.Verify()
}

func TestOneLineJoinsAHostToThreeServersWithTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	servers, dirs := pool.ThreeServers(t, "--tls-cert", cert, "--tls-key", key, "--nats-cert", cert, "--nats-key", key, "--nats-ca", cert)
	var urls []string
	for _, dir := range dirs {
		urls = append(urls, pool.Lines(filepath.Join(dir, "url"))...)
	}
	admin := []string{"ROOST_URL=" + strings.Join(urls, ","), "ROOST_TOKEN=" + pool.Lines(filepath.Join(dirs[0], "admin.token"))[0], "ROOST_DATA=" + pool.Dir(t)}
	if distrustful := pool.Spawn(t, admin, "status"); distrustful.Wait(t) == 0 || !strings.Contains(distrustful.Output(), "certificate") {
		t.Errorf("without the certificate: %s", distrustful.Output())
	}
	roost := func(args ...string) string {
		t.Helper()
		command := pool.Spawn(t, append(admin, "ROOST_CA="+cert), args...)
		if command.Wait(t) != 0 {
			t.Fatal(command.Output())
		}
		return command.Output()
	}

	printed := strings.Split(strings.TrimSpace(roost("token", "create", "node07", "--role", "agent")), "\n")
	line := strings.Replace(printed[len(printed)-1], "/etc/roost/ca.pem", cert, 1)
	agent := exec.CommandContext(t.Context(), "sh", "-c", "exec env "+line)
	agent.Env = pool.Environ("PATH="+filepath.Dir(pool.Binary())+":"+os.Getenv("PATH"), "ROOST_DATA="+pool.Dir(t))
	agent.Cancel = func() error { return agent.Process.Signal(syscall.SIGTERM) }
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = agent.Wait() })
	pool.Eventually(t, "the host to join", func() bool { return strings.Contains(roost("status"), "node07") })

	// The agent and the command line both began with this server.
	if code := servers[0].Stop(t); code != 0 {
		t.Errorf("the server exited with %d", code)
	}
	pool.Eventually(t, "the others to go on", func() bool {
		command := pool.Spawn(t, append(admin, "ROOST_CA="+cert), "run", "--", "printenv", "ROOST_HOST")
		return command.Wait(t) == 0 && strings.Contains(command.Output(), "node07\n")
	})
	for _, s := range servers {
		if strings.Contains(s.Output(), "in the clear") {
			t.Errorf("a server has no TLS:\n%s", s.Output())
		}
	}
}

func TestTokensEnd(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	create := func(life events.Seconds) (api.Token, *sdk.Client) {
		token := pool.Must(p.Admin.CreateToken(p.Context(), api.TokenRequest{Name: "alice", Role: events.RoleUser, ExpiresIn: life})).Or(t)
		return token, p.Client(token.Token)
	}
	refused := func(client *sdk.Client) bool {
		_, err := client.WhoAmI(t.Context())
		return errors.Is(err, sdk.ErrUnauthorized)
	}
	brief, expiring := create(1)
	lasting, revoked := create(3600)
	pool.Eventually(t, "the token to expire", func() bool { return refused(expiring) })
	if time.Now().Before(brief.ExpiresAt) || refused(revoked) {
		t.Fatal("a token ended early")
	}

	// A stream that is open ends with its token.
	var last error
	for e, err := range revoked.Follow(p.Context(), sdk.EventFilter{}) {
		if last = err; e.Seq == 1 {
			last = p.Admin.RevokeToken(p.Context(), lasting.ID)
		}
	}
	if !errors.Is(last, sdk.ErrUnauthorized) {
		t.Errorf("the stream ended with %v", last)
	}
	p.Server.Kill(t)
	p.Restart()
	if !refused(expiring) || !refused(revoked) {
		t.Error("a restart brought a token back")
	}
}

func TestSocketKnowsWhoCalls(t *testing.T) {
	t.Parallel()
	need.Root(t)
	p := pool.Serve(t)
	roots := p.Submit(pool.Shell("true"))
	const daemon, unknown = 1, 48_611
	if got, name := runAs(t, daemon, p.Data, "token", "whoami"), pool.Must(user.LookupId("1")).Or(t).Username; !strings.HasPrefix(got, name+", as user, at unix://") {
		t.Errorf("whoami printed %q", got)
	}
	if got := runAs(t, daemon, p.Data, "rm", roots.String()); p.Job(roots).State != "idle" {
		t.Errorf("a user removed root's job: %s", got)
	}
	if got := runAs(t, unknown, p.Data, "queue"); !strings.Contains(got, "no account with uid 48611") {
		t.Errorf("without an account: %q", got)
	}
}

func TestSocketKnowsUsersOfANameService(t *testing.T) {
	t.Parallel()
	need.Root(t)
	dir := pool.Dir(t)
	pool.WriteFile(t, dir, "getent", "#!/bin/sh\n[ \"$*\" = 'passwd 48612' ] && echo bob:x:48612:100::/home/bob:/bin/sh\n")
	s := pool.Spawn(t, []string{"PATH=" + dir}, "server", "--data", dir, "--listen", "127.0.0.1:0")
	pool.Eventually(t, "the server to serve", func() bool { return strings.Contains(s.Output(), "msg=serving") })
	if got := runAs(t, 48_612, dir, "token", "whoami"); !strings.HasPrefix(got, "bob, as user") {
		t.Errorf("whoami printed %q", got)
	}
}

// runAs runs a command under an account that has no token, and returns all that it prints.
func runAs(t *testing.T, uid uint32, data string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), pool.Binary(), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", pool.Environ("ROOST_DATA="+data), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	output, _ := cmd.CombinedOutput()
	return string(output)
}
