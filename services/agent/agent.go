// Package agent is the service on each execute host. It advertises the host,
// runs the jobs that the pool gives it, applies the slot policy, and reports.
//
// It is a client of the API and opens no port. It is level-triggered: it asks
// what the host should be doing and makes that so. A run starts at most once, a
// result stays on disk until the pool has it, and no job's process outlives the
// lease. Jobs do outlive an agent that dies, and the next one takes them up.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/container"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/gpu"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/machine"
	"github.com/roost-sched/roost/services/agent/internal/slotpolicy"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/feature"
)

// Config is what an agent needs.
type Config struct {
	// Servers are the pool's URLs. Jobs with API access are given them too.
	Servers []string
	Token   string
	// CAFile holds the certificates to trust in place of the system's.
	CAFile string
	// AllowCleartext lets the token, and those of jobs, go to an http URL of another machine.
	AllowCleartext bool
	// Dial, if set, opens the agent's connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// DataDir holds the agent's identity and the results that the pool lacks.
	DataDir string
	// Name is the host's name in the pool. The default is the machine's.
	Name events.HostName
	// Host loads the host's configuration, at the start and for each value on Reload.
	Host   func(config.Machine) (config.Host, error)
	Reload <-chan struct{}
	// Cgroup, if the host has it, takes the supervisor and the jobs, which then need nothing of the agent's own cgroup.
	Cgroup string
	// AllowRoot lets root's jobs run as root.
	AllowRoot bool

	// Impatient, if set, is called when the agent begins to stop. Once its context ends, the jobs are killed.
	Impatient func(context.Context) (context.Context, context.CancelFunc)
	// Joined, if set, is called once, when the pool first knows the host.
	Joined func()
	Logger *slog.Logger
}

// Subprocess must be the first call of a program that runs an agent. It never
// returns in a process that the agent started as its supervisor or for a container, or a job as its launcher.
func Subprocess() {
	supervisor.Main()
	launcher.Main()
	container.Main()
}

// agent is what lasts from one session to the next.
type agent struct {
	Config
	id     events.AgentID
	client *transport.Client
	runner runner
	// processes is the runner, unless that is a simulation.
	processes *execute.Runner
	mover     *transfer.Mover
	// fileCalls and readers are owners' transfers and reads of output. peers are accounts' connections to launchers.
	fileCalls, readers tally[events.UserName]
	peers              tally[uint32]
	results            *results
	// launchers is where the jobs' launchers connect, unless the jobs are simulated.
	launchers *net.UnixListener
	// resumes is the session of an earlier agent, until this one has taken it up.
	resumes events.SessionID
	// note is for the next agent. The session's lock guards it.
	note sessionNote
	// detected and platform are what the machine has, whatever the config says.
	detected  config.Machine
	platform  map[string]events.Expression
	gpus      gpu.Inventory
	foundGPUs chan gpus
	// executeDir is EXECUTE as it was at the start.
	executeDir string
	gauges     slotpolicy.Gauges
	setup      atomic.Pointer[setup]
	rereading  rereading
	joined     sync.Once
}

// Run serves until ctx ends. It then stops the jobs, tells the pool, and
// returns nil. A server in the same process should outlast it. After an error the jobs run on, for the next agent.
func Run(ctx context.Context, c Config) (err error) {
	a, err := newAgent(c)
	if err != nil {
		return err
	}
	defer a.client.Close()
	data, err := openDataDir(c.DataDir)
	if err != nil {
		return err
	}
	defer data.close()
	a.id, a.DataDir = data.id, data.path
	a.platform = machine.Attributes()
	maps.Copy(a.platform, feature.Every.Attributes())
	defer a.findGPUs(ctx)()
	host, err := a.loadAtStart(ctx)
	if err != nil {
		return err
	}
	if a.results, err = openResults(data.path); err != nil {
		return err
	}
	defer a.results.close()
	if err := a.openMover(&host.Host); err != nil {
		return err
	}
	a.processes, err = execute.Open(ctx, execute.Options{
		Agent: a.id, Host: a.Name, DataDir: data.path, Execute: host.Execute, AllowRoot: c.AllowRoot,
		Cgroup: c.Cgroup, CAFile: c.CAFile, Mover: a.mover, Logger: a.Logger,
	})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && a.resumes != "" {
			err = errors.Join(err, a.processes.Detach())
		} else {
			err = errors.Join(err, a.processes.Close())
		}
	}()
	a.processes.DiscardOthers(a.results.outputs())
	// The config says where scratch is, and the room there goes into the slots.
	a.runner, a.executeDir, a.detected.Disk = processRunner{a.processes, &a.setup}, host.Execute, machine.FreeDisk(a.processes.Scratch())
	if err := a.inherit(); err != nil {
		return err
	}
	defer a.launchers.Close()
	a.inheritGPUs()
	if err := a.configure(ctx); err != nil {
		return err
	}
	return a.serve(ctx)
}

func newAgent(c Config) (*agent, error) {
	if c.Name == "" {
		name, err := os.Hostname()
		if err != nil {
			return nil, fmt.Errorf("the host needs a name: %w", err)
		}
		c.Name = events.HostName(name)
	}
	c.Logger = cmp.Or(c.Logger, slog.Default()).With("host", c.Name)
	client, err := transport.New(transport.Config{URLs: c.Servers, Token: c.Token, CAFile: c.CAFile, AllowCleartext: c.AllowCleartext, Dial: c.Dial})
	if err != nil {
		return nil, err
	}
	return &agent{Config: c, client: client, gauges: slotpolicy.Gauges{Read: machine.ReadActivity}}, nil
}

// serve runs one session after another.
func (a *agent) serve(ctx context.Context) error {
	for {
		err := newSession(a).serve(ctx)
		if ctx.Err() != nil {
			return nil // Whatever was under way, it was asked to stop.
		}
		if !errors.Is(err, errSessionOver) {
			return err
		}
		a.Logger.Warn("joining again, after killing the jobs", "cause", err)
		a.giveUpLegacy()
	}
}

// path is that of one of the host's routes.
func (a *agent) path(route string) string {
	return "/v1/hosts/" + url.PathEscape(string(a.Name)) + "/" + route
}
