package pool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// Pool is a "roost server" or a "roost up" on loopback.
type Pool struct {
	// Data is the data directory, and Dir one for the test's own files, in which Run runs.
	Data, Dir  string
	URL, Token string
	// Admin is a client with the admin token.
	Admin  *sdk.Client
	Server *Process
	// Binary is what Restart, Agent and Run start.
	Binary string

	tb   testing.TB
	args []string
}

// Up starts "roost up" with more flags, and waits until it is ready.
func Up(tb testing.TB, flags ...string) *Pool {
	tb.Helper()
	return start(tb, Binary(), "up", flags)
}

// Serve starts "roost server" with more flags, and waits until it is ready.
func Serve(tb testing.TB, flags ...string) *Pool {
	tb.Helper()
	return ServeBinary(tb, Binary(), flags...)
}

// ServeBinary is Serve for any roost binary, such as a release's.
func ServeBinary(tb testing.TB, binary string, flags ...string) *Pool {
	tb.Helper()
	return start(tb, binary, "server", flags)
}

// Config writes a config file, and returns the flag that names it.
func Config(tb testing.TB, lines ...string) string {
	tb.Helper()
	return "--config=" + WriteFile(tb, Dir(tb), "roost.config", strings.Join(lines, "\n")+"\n")
}

// WriteFile writes a file that anyone can read and run, and returns its path.
func WriteFile(tb testing.TB, dir, name, text string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	// A process that another test forks meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		tb.Fatal(err)
	}
	return path
}

func start(tb testing.TB, binary, command string, flags []string) *Pool {
	tb.Helper()
	p := &Pool{tb: tb, Binary: binary, Data: filepath.Join(Dir(tb), "data"), Dir: Dir(tb)}
	p.args = append([]string{command, "--data", p.Data}, flags...)
	p.launch(need.Address(tb, 1))
	return p
}

// For returns the pool as a subtest uses it.
func (p *Pool) For(tb testing.TB) *Pool {
	sub := *p
	sub.tb = tb
	return &sub
}

// Restart starts the server again, at the same address. It must have ended.
func (p *Pool) Restart() {
	p.tb.Helper()
	if !p.Server.Exited() {
		p.tb.Fatal("the server to restart still runs")
	}
	p.launch(strings.TrimPrefix(p.URL, "http://"))
}

func (p *Pool) launch(listen string) {
	p.tb.Helper()
	p.Server = SpawnBinary(p.tb, p.Binary, nil, append(slices.Clone(p.args), "--listen", listen)...)
	Eventually(p.tb, "the server to be ready", func() bool {
		if p.Server.Exited() {
			p.tb.Fatalf("the server ended:\n%s", p.Server.Output())
		}
		url, _ := os.ReadFile(filepath.Join(p.Data, "url"))
		if p.URL == "" {
			p.URL = strings.TrimSpace(string(url))
		}
		return p.URL != "" && ready(p.URL)
	})
	if token := strings.TrimSpace(string(Must(os.ReadFile(filepath.Join(p.Data, "admin.token"))).Or(p.tb))); token != p.Token {
		p.Token, p.Admin = token, p.Client(token)
	}
}

func ready(url string) bool {
	response, err := http.Get(url + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Client returns a client with a token.
func (p *Pool) Client(token string) *sdk.Client {
	p.tb.Helper()
	client := Must(sdk.New(sdk.Config{URLs: []string{p.URL}, Token: token})).Or(p.tb)
	p.tb.Cleanup(client.Close)
	return client
}

// NewToken returns the secret of a new token.
func (p *Pool) NewToken(name events.UserName, role events.Role) string {
	p.tb.Helper()
	return Must(p.Admin.CreateToken(p.Context(), api.TokenRequest{Name: name, Role: role})).Or(p.tb).Token
}

// Context returns a context that ends with the test, or after Patience.
func (p *Pool) Context() context.Context {
	ctx, cancel := context.WithTimeout(p.tb.Context(), Patience)
	p.tb.Cleanup(cancel)
	return ctx
}

// Agent is a "roost agent".
type Agent struct {
	*Process
	Name events.HostName
	Data string
	// Binary is what Restart starts.
	Binary string

	pool      *Pool
	env, args []string
}

// Agent starts an agent with a token of its own, and waits until it has joined.
func (p *Pool) Agent(name events.HostName, flags ...string) *Agent {
	p.tb.Helper()
	a := &Agent{Name: name, Binary: p.Binary, Data: filepath.Join(Dir(p.tb), "agent"), pool: p}
	a.env = []string{"ROOST_TOKEN=" + p.NewToken(events.UserName(name), events.RoleAgent)}
	a.args = append([]string{"agent", "--server", p.URL, "--data", a.Data, "--name", string(name)}, flags...)
	a.Restart()
	return a
}

// Restart starts the agent again, and waits until it has joined. It must have ended.
func (a *Agent) Restart() {
	p := a.pool
	p.tb.Helper()
	a.Process = SpawnBinary(p.tb, a.Binary, a.env, a.args...)
	Eventually(p.tb, string(a.Name)+" to join", func() bool { return strings.Contains(a.Output(), "joined the pool") })
}

// Output is what a command did.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Env returns the environment in which a command acts as the pool's admin.
func (p *Pool) Env() []string { return []string{"ROOST_URL=" + p.URL, "ROOST_TOKEN=" + p.Token} }

// Run runs a roost command as the admin, in Dir.
func (p *Pool) Run(args ...string) Output {
	p.tb.Helper()
	cmd := exec.CommandContext(p.Context(), p.Binary, args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, Environ(p.Env()...), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.tb.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// MustRun is Run for a command that must succeed. It returns the command's stdout.
func (p *Pool) MustRun(args ...string) string {
	p.tb.Helper()
	out := p.Run(args...)
	if out.Code != 0 {
		p.tb.Fatalf("roost %s: exit %d\n%s%s", strings.Join(args, " "), out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// HTTP sends a request as it is given, with a token unless that is empty, and
// returns the status and the body.
func (p *Pool) HTTP(token, method, path, body string) (int, string) {
	p.tb.Helper()
	request := Must(http.NewRequestWithContext(p.Context(), method, p.URL+path, strings.NewReader(body))).Or(p.tb)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.tb.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(Must(io.ReadAll(response.Body)).Or(p.tb))
}

// Result is a value, or the error that came in its place.
type Result[T any] struct {
	value T
	err   error
}

// Must takes a call's results, as in Must(client.Job(ctx, id)).Or(t).
func Must[T any](value T, err error) Result[T] { return Result[T]{value, err} }

// Or returns the value, or fails the test.
func (r Result[T]) Or(tb testing.TB) T {
	tb.Helper()
	if r.err != nil {
		tb.Fatal(r.err)
	}
	return r.value
}
