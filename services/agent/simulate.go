package agent

import (
	"context"
	"crypto/rand"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/feature"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Simulation is a host whose jobs start no process, for loading a pool with
// thousands of agents from one machine.
type Simulation struct {
	CPUs   int
	Memory events.Megabytes
	// Runtime is how long each job takes to exit with 0.
	Runtime time.Duration
	// ConfigFile, if set, has the host's settings. Its probes do start processes.
	ConfigFile string
}

// Simulate is [Run] on a simulated host. It uses neither DataDir nor Host.
func Simulate(ctx context.Context, c Config, host Simulation) error {
	c.Host = func(config.Machine) (config.Host, error) {
		loaded, err := config.Load(host.ConfigFile, config.Options{Hostname: string(c.Name), CPUs: host.CPUs, Memory: host.Memory, Environ: []string{}})
		if err != nil {
			return config.Host{}, err
		}
		return loaded.Host(config.Machine{})
	}
	a, err := newAgent(c)
	if err != nil {
		return err
	}
	defer a.client.Close()
	a.id, a.platform = events.AgentID(rand.Text()), feature.Every.Attributes()
	a.results = &results{pending: map[hostapi.RunID]result{}}
	a.runner = simulatedRunner{host.Runtime}
	if err := a.configure(ctx); err != nil {
		return err
	}
	return a.serve(ctx)
}

type simulatedRunner struct{ runtime time.Duration }

func (simulatedRunner) Renew(supervisor.Instant)                              {}
func (simulatedRunner) Prepare(context.Context, *hostapi.Task, *execute.Wait) {}

func (s simulatedRunner) Start(_ context.Context, run execute.Run) (job, error) {
	j := &simulatedJob{began: time.Now(), exited: make(chan struct{})}
	j.exit = sync.OnceFunc(func() { close(j.exited) })
	j.gone, j.end = j.exited, j.exit
	if len(run.Task.Gang) > 0 {
		j.gone = make(chan struct{})
		j.end = sync.OnceFunc(func() {
			j.exit()
			close(j.gone)
		})
	}
	j.timer = time.AfterFunc(s.runtime, j.exit)
	return j, nil
}

type simulatedJob struct {
	exited, gone chan struct{}
	exit, end    func()
	timer        *time.Timer
	began        time.Time
}

// usage is that of a job which keeps a CPU busy.
func (j *simulatedJob) usage() events.Usage {
	ran := events.Seconds(time.Since(j.began).Seconds())
	return events.Usage{UserCPU: ran * 0.99, SystemCPU: ran * 0.01, PeakMemory: 100}
}

func (j *simulatedJob) Exited() <-chan struct{}               { return j.exited }
func (j *simulatedJob) Gone() <-chan struct{}                 { return j.gone }
func (j *simulatedJob) Stop(syscall.Signal)                   { j.end() }
func (j *simulatedJob) Kill()                                 { j.end() }
func (j *simulatedJob) Close()                                { j.timer.Stop() }
func (*simulatedJob) Exit() *events.Exit                      { return new(events.Exit) }
func (*simulatedJob) SignalAll(syscall.Signal)                {}
func (j *simulatedJob) Usage() events.Usage                   { return j.usage() }
func (*simulatedJob) Measured() supervisor.Instant            { return supervisor.Now() }
func (*simulatedJob) DiskUsage() events.Kilobytes             { return 0 }
func (*simulatedJob) Finish(context.Context, *execute.Ending) {}
func (*simulatedJob) Result() events.Result                   { return events.Result{Outcome: events.OutcomeExited} }

func (*simulatedJob) BlockedOn() string   { return "" }
func (*simulatedJob) Note(string, []byte) {}
func (*simulatedJob) Dismiss(bool)        {}
