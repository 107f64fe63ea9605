package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

const (
	// Shared is where agents see a fleet's Dir.
	Shared = "/shared"
	// Data is a server's data directory.
	Data = "/var/lib/roost"
)

// Options describe a pool.
type Options struct {
	// Servers is 1, which is the default, or 3.
	Servers int
	// Config holds the lines of the servers' config file.
	Config []string
	// Disk, if set, is the size of a tmpfs for each server's data, such as "32m".
	Disk string
	// AgentImage is [Images.Agent] by default.
	AgentImage Image
	// Respawn starts an agent again whenever it ends, as systemd would, and lets [Fleet.Revive] act.
	Respawn bool
}

// Fleet is a pool. Its hosts know each other by name.
type Fleet struct {
	Servers, Agents []*Host
	// Admin knows every server.
	Admin *sdk.Client
	// Dir is a directory in which every job can write, as Shared.
	Dir string

	tb             testing.TB
	images         *Images
	agentImage     Image
	network, token string
	respawn        bool
	revived        time.Time
}

// Start starts a pool's servers, and waits until all are ready.
func Start(tb testing.TB, images *Images, options Options) *Fleet {
	tb.Helper()
	need.Root(tb)
	f := &Fleet{tb: tb, images: images, agentImage: cmp.Or(options.AgentImage, images.Agent(tb)), Dir: pool.Dir(tb), respawn: options.Respawn}
	private := pool.Must(network.New(tb.Context())).Or(tb)
	testcontainers.CleanupNetwork(tb, private)
	f.network = private.Name

	etc := pool.Dir(tb)
	pool.WriteFile(tb, etc, "server.config", strings.Join(options.Config, "\n")+"\n")
	pool.WriteFile(tb, etc, "cluster.secret", rand.Text())
	for n := range max(options.Servers, 1) {
		f.Servers = append(f.Servers, f.createServer(fmt.Sprint("roost", n+1), etc, options))
	}
	for _, server := range f.Servers {
		server.Start()
	}
	f.AwaitReady(f.Servers...)
	f.token = string(pool.Must(os.ReadFile(f.Servers[0].Proc("root" + Data + "/admin.token"))).Or(tb))
	f.Admin = f.Client(f.Servers...)
	return f
}

func (f *Fleet) createServer(name, etc string, options Options) *Host {
	f.tb.Helper()
	request := f.request(name, f.images.Server(f.tb), "server", "--listen", ":9620", "--allow-cleartext", "--config", "/etc/roost/server.config")
	request.ExposedPorts = []string{apiPort}
	if options.Servers > 1 {
		request.Cmd = append(request.Cmd, "--cluster-listen", ":9621", "--peers", "roost1:9621,roost2:9621,roost3:9621",
			"--cluster-secret-file", "/etc/roost/cluster.secret")
	}
	binds := []string{etc + ":/etc/roost:ro"}
	if options.Disk != "" {
		binds = append(binds, f.smallDisk(options.Disk)+":"+Data)
	}
	return f.images.create(f.tb, name, request, func(config *container.HostConfig) { config.Binds = binds })
}

// smallDisk mounts a tmpfs on this machine. One of the container's own would not outlast a kill.
func (f *Fleet) smallDisk(size string) string {
	f.tb.Helper()
	dir := pool.Dir(f.tb)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "uid=9620,mode=755,size="+size); err != nil {
		need.Missing(f.tb, "the right to mount a tmpfs")
	}
	f.tb.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

func (f *Fleet) request(name string, image Image, args ...string) testcontainers.ContainerRequest {
	return testcontainers.ContainerRequest{
		Image: string(image), Cmd: args, Networks: []string{f.network}, NetworkAliases: map[string][]string{f.network: {name}},
	}
}

// Agent starts an agent with a token of its own, and waits until it has joined.
// Each agent tries another server first.
func (f *Fleet) Agent(name events.HostName, flags ...string) *Host {
	f.tb.Helper()
	token := pool.Must(f.Admin.CreateToken(f.Context(), api.TokenRequest{Name: events.UserName(name), Role: events.RoleAgent})).Or(f.tb)
	first := len(f.Agents) % len(f.Servers)
	request := f.request(string(name), f.agentImage, append([]string{"agent"}, flags...)...)
	request.Env = map[string]string{
		"ROOST_TOKEN": token.Token, "ROOST_URL": urls(slices.Concat(f.Servers[first:], f.Servers[:first])), "ROOST_ALLOW_CLEARTEXT": "1",
	}
	if f.respawn {
		request.Entrypoint = []string{"/bin/sh", "-c", `while :; do roost "$@" & echo $! >` + agentPID + `; wait $!; done`, "sh"}
	}
	agent := f.images.create(f.tb, string(name), request, func(config *container.HostConfig) {
		config.Binds = []string{f.Dir + ":" + Shared}
	})
	agent.Start()
	pool.Eventually(f.tb, agent.Name+" to join", func() bool {
		_, err := f.Admin.Host(f.tb.Context(), name)
		return err == nil
	})
	f.Agents = append(f.Agents, agent)
	return agent
}

const agentPID = "/agent.pid"

// CrashAgent kills the agent, and no other process, on a host of a fleet with Respawn.
func (h *Host) CrashAgent() {
	h.tb.Helper()
	h.MustExec("sh", "-c", "kill -9 $(cat "+agentPID+")")
}

// Client returns an admin's client that knows only these servers.
func (f *Fleet) Client(servers ...*Host) *sdk.Client {
	f.tb.Helper()
	return f.client(f.token, servers)
}

// User returns the client of a user with a new token.
func (f *Fleet) User(name events.UserName) *sdk.Client {
	f.tb.Helper()
	return f.client(pool.Must(f.Admin.CreateToken(f.Context(), api.TokenRequest{Name: name, Role: events.RoleUser})).Or(f.tb).Token, f.Servers)
}

func (f *Fleet) client(token string, servers []*Host) *sdk.Client {
	f.tb.Helper()
	client := pool.Must(sdk.New(sdk.Config{URLs: []string{urls(servers)}, Token: token, Dial: f.dial})).Or(f.tb)
	f.tb.Cleanup(client.Close)
	return client
}

func urls(servers []*Host) string {
	var list []string
	for _, server := range servers {
		list = append(list, "http://"+server.Name+":9620")
	}
	return strings.Join(list, ",")
}

// dial finds a server by name, since its published port changes when it starts.
func (f *Fleet) dial(ctx context.Context, network, address string) (net.Conn, error) {
	name, _, _ := strings.Cut(address, ":")
	published := f.server(name).published.Load()
	if published == nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	return new(net.Dialer).DialContext(ctx, network, *published)
}

func (f *Fleet) server(name string) *Host {
	return f.Servers[slices.IndexFunc(f.Servers, func(h *Host) bool { return h.Name == name })]
}

// AwaitReady waits until each of these servers would accept a job.
func (f *Fleet) AwaitReady(servers ...*Host) {
	f.tb.Helper()
	for _, server := range servers {
		client := f.Client(server)
		pool.Eventually(f.tb, server.Name+" to be ready", func() bool {
			f.Revive()
			return client.Ready(f.tb.Context()) == nil
		})
	}
}

// Revive starts a server again that has ended because its NATS hung. After any other panic it stays down.
func (f *Fleet) Revive() {
	f.tb.Helper()
	const panicked = 2
	if !f.respawn || time.Since(f.revived) < time.Second {
		return
	}
	for _, server := range f.Servers {
		if state := server.inspect().State; state.Running || state.ExitCode != panicked {
			continue
		}
		output := server.Output()
		if at := strings.LastIndex(output, "\npanic: "); at >= 0 && strings.HasPrefix(output[at:], "\npanic: NATS has not stopped") {
			f.tb.Logf("%s ended because its NATS hung, and is started again", server.Name)
			server.Start()
		}
	}
	f.revived = time.Now()
}

// Leader returns the server whose controller was elected last.
func (f *Fleet) Leader() (leader *Host) {
	f.tb.Helper()
	for e, err := range f.Admin.Events(f.Context(), sdk.EventFilter{Types: []events.Type{events.TypeControllerElected}}) {
		if elected, ok := pool.Must(e, err).Or(f.tb).Data.(*events.ControllerElected); ok {
			leader = f.server(elected.Name)
		}
	}
	return leader
}

// Others returns the servers but one.
func (f *Fleet) Others(server *Host) []*Host {
	return slices.DeleteFunc(slices.Clone(f.Servers), func(h *Host) bool { return h == server })
}

// Verify checks the log's chain and invariants, through each server.
func (f *Fleet) Verify() {
	f.tb.Helper()
	for _, server := range f.Servers {
		pool.Within(f.tb, 3*pool.Patience, server.Name+" to send the whole log", func() bool {
			code, output := server.Exec("roost", "audit", "verify")
			// An election may cut the read short, which is no verdict.
			if code != 0 && !strings.Contains(output, "cannot reach the pool") {
				f.tb.Fatalf("the audit on %s: exit %d\n%s", server.Name, code, output)
			}
			return code == 0
		})
	}
}

// Context returns a context that ends with the test, or after [pool.Patience].
func (f *Fleet) Context() context.Context {
	ctx, cancel := context.WithTimeout(f.tb.Context(), pool.Patience)
	f.tb.Cleanup(cancel)
	return ctx
}
