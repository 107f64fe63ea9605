package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// apiPort is published on this machine's loopback, where a container exposes it.
const apiPort = "9620/tcp"

// Host is a container. Its files outlast Kill and Stop.
type Host struct {
	Name string

	tb        testing.TB
	docker    client.APIClient
	container testcontainers.Container
	// published is where this machine reaches the host's API, or nil while the host is down.
	published atomic.Pointer[string]
}

// Run starts a container that has no network.
func (i *Images) Run(tb testing.TB, image Image, command ...string) *Host {
	tb.Helper()
	h := i.create(tb, "alone", testcontainers.ContainerRequest{Image: string(image), Entrypoint: command}, func(config *container.HostConfig) {
		config.NetworkMode = "none"
	})
	h.Start()
	return h
}

func (i *Images) create(tb testing.TB, name string, request testcontainers.ContainerRequest, adjust func(*container.HostConfig)) *Host {
	tb.Helper()
	loopback := netip.MustParseAddr("127.0.0.1")
	request.ConfigModifier = func(config *container.Config) { config.Hostname = name }
	request.HostConfigModifier = func(config *container.HostConfig) {
		// The name of a host that is down is asked of nobody else.
		config.DNS = []netip.Addr{loopback}
		if len(request.ExposedPorts) > 0 {
			config.PortBindings = network.PortMap{network.MustParsePort(apiPort): {{HostIP: loopback, HostPort: "0"}}}
		}
		adjust(config)
	}
	created := pool.Must(i.provider.CreateContainer(tb.Context(), request)).Or(tb)
	h := &Host{Name: name, tb: tb, docker: i.docker(), container: created}
	tb.Cleanup(func() {
		if tb.Failed() {
			h.keepOutput()
		}
		if _, err := h.docker.ContainerRemove(context.Background(), h.id(), client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}); err != nil {
			tb.Error(err)
		}
	})
	return h
}

// keepOutput leaves all that the host printed in a file that outlasts the test,
// and shows its end. A long run prints more than a terminal or a CI's log keeps.
func (h *Host) keepOutput() {
	const shown = 16 << 10
	// A Go program then prints where each of its goroutines waits. The host may be down or paused.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := h.docker.ContainerKill(ctx, h.id(), client.ContainerKillOptions{Signal: "QUIT"}); err == nil {
		ended := h.docker.ContainerWait(ctx, h.id(), client.ContainerWaitOptions{})
		select {
		case <-ended.Result:
		case err := <-ended.Error:
			h.tb.Log(err)
		}
	}
	output := h.Output()
	before, _, _ := strings.Cut(output, "SIGQUIT: quit")
	dir := filepath.Join(os.TempDir(), "roost-failed", fmt.Sprint(url.PathEscape(h.tb.Name()), "-", os.Getpid()))
	file := filepath.Join(dir, h.Name+".log")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(file, []byte(output), 0o600)); err != nil {
		h.tb.Log(err)
	}
	h.tb.Logf("%s, of which all is in %s:\n%s", h.Name, file, before[max(0, len(before)-shown):])
}

func (h *Host) id() string { return h.container.GetContainerID() }

func (h *Host) inspect() *container.InspectResponse {
	h.tb.Helper()
	return pool.Must(h.container.Inspect(h.tb.Context())).Or(h.tb)
}

// Start starts a host that is down.
func (h *Host) Start() {
	h.tb.Helper()
	pool.Must(h.docker.ContainerStart(h.tb.Context(), h.id(), client.ContainerStartOptions{})).Or(h.tb)
	for _, binding := range h.inspect().NetworkSettings.Ports[network.MustParsePort(apiPort)] {
		h.published.Store(new(binding.HostIP.String() + ":" + binding.HostPort))
	}
}

// Kill ends all of the host's processes at once.
func (h *Host) Kill() {
	h.tb.Helper()
	KillAll(h)
}

// KillAll kills hosts at the same moment: none sees another die.
func KillAll(hosts ...*Host) {
	if len(hosts) > 1 {
		for _, h := range hosts {
			h.Pause()
		}
	}
	for _, h := range hosts {
		h.end("KILL")
	}
}

// Stop sends SIGTERM, and returns the exit code.
func (h *Host) Stop() int {
	h.tb.Helper()
	return h.end("TERM")
}

func (h *Host) end(signal string) int {
	h.tb.Helper()
	// Another program may get the port.
	h.published.Store(nil)
	pool.Must(h.docker.ContainerKill(h.tb.Context(), h.id(), client.ContainerKillOptions{Signal: signal})).Or(h.tb)
	pool.Eventually(h.tb, h.Name+" to end", func() bool { return !h.Running() })
	return h.inspect().State.ExitCode
}

// Running reports whether the host's first process lives.
func (h *Host) Running() bool { return h.inspect().State.Running }

// Pause freezes the host's processes. Its kernel still takes connections.
func (h *Host) Pause() {
	h.tb.Helper()
	pool.Must(h.docker.ContainerPause(h.tb.Context(), h.id(), client.ContainerPauseOptions{})).Or(h.tb)
}

// Resume undoes Pause.
func (h *Host) Resume() {
	h.tb.Helper()
	pool.Must(h.docker.ContainerUnpause(h.tb.Context(), h.id(), client.ContainerUnpauseOptions{})).Or(h.tb)
}

// Partition silently drops every packet between this host and the others, until heal is called.
func (h *Host) Partition(others ...*Host) (heal func()) {
	h.tb.Helper()
	var addresses []string
	for _, other := range others {
		for _, endpoint := range other.inspect().NetworkSettings.Networks {
			addresses = append(addresses, endpoint.IPAddress.String())
		}
	}
	// Postrouting, since a drop at output would fail the sender's call.
	h.nft(fmt.Sprintf(`table ip partition {
		chain in { type filter hook input priority 0; ip saddr { %[1]s } drop; }
		chain out { type filter hook postrouting priority 0; ip daddr { %[1]s } drop; }
	}`, strings.Join(addresses, ", ")))
	return func() { h.nft("delete table ip partition") }
}

// nft changes the rules of the host's own network namespace.
func (h *Host) nft(rules string) {
	h.tb.Helper()
	need.Root(h.tb)
	cmd := exec.Command(need.Program(h.tb, "nsenter"), "--net="+h.Proc("ns/net"), need.Program(h.tb, "nft"), "--file", "-")
	cmd.Stdin = strings.NewReader(rules + "\n")
	if err := run(cmd); err != nil {
		h.tb.Fatal(err)
	}
}

// Proc returns a path under /proc/PID of the host's first process, such as "status" or "root/tmp".
func (h *Host) Proc(name string) string {
	return "/proc/" + strconv.Itoa(h.inspect().State.Pid) + "/" + name
}

// Exec runs a command on the host, and returns its exit code and both its streams.
func (h *Host) Exec(command ...string) (code int, output string) {
	h.tb.Helper()
	code, streams, err := h.container.Exec(h.tb.Context(), command, tcexec.Multiplexed())
	if err != nil {
		h.tb.Fatal(err)
	}
	return code, string(pool.Must(io.ReadAll(streams)).Or(h.tb))
}

// MustExec is Exec for a command that must succeed.
func (h *Host) MustExec(command ...string) string {
	h.tb.Helper()
	code, output := h.Exec(command...)
	if code != 0 {
		h.tb.Fatalf("%s on %s: exit %d\n%s", strings.Join(command, " "), h.Name, code, output)
	}
	return output
}

// Copy puts a file of this machine on the host.
func (h *Host) Copy(from, to string) {
	h.tb.Helper()
	if err := h.container.CopyFileToContainer(h.tb.Context(), from, to, 0o755); err != nil {
		h.tb.Fatal(err)
	}
}

// Output returns what the host's first process has printed.
func (h *Host) Output() string {
	logs, err := h.container.Logs(context.Background())
	if err != nil {
		return err.Error()
	}
	defer logs.Close()
	text, _ := io.ReadAll(logs)
	return string(text)
}
