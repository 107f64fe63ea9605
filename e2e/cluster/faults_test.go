package cluster

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

var (
	faults = flag.Int("faults", 0, "run TestRandomFaults with this many faults")
	seed   = flag.Uint64("seed", 1, "the seed of the load, and of TestRandomFaults")
	beat   = flag.Duration("beat", 200*time.Millisecond, "the time between the load's submissions, and between a job's signs of life")
)

const (
	// failover is how soon jobs must start again after the leader has died.
	failover = 10 * time.Second
	// randomLease is the job lease in TestRandomFaults. It must outlast the loss of all servers,
	// which Docker can take over 45 s to kill and start on a busy machine.
	randomLease = 75 * time.Second
)

func TestLeaderDies(t *testing.T) {
	t.Parallel()
	l := startLoad(t, fleet.Options{Servers: 3})
	l.failOver()
	l.killAll()
	l.restartEach()
	l.finish()
}

func TestLeaderIsOutOfReach(t *testing.T) {
	t.Parallel()
	l := startLoad(t, fleet.Options{Servers: 3})
	l.pause(l.Leader())
	l.partition(l.Leader())
	l.killAllBut(l.Leader())
	// Once it says that it is ready, it must be able to stand in for another.
	wiped := l.Others(l.Leader())[0]
	l.replace(wiped)
	l.kill(l.Others(wiped)[0])
	l.finish()
}

func TestAgentIsCutOffPastItsLease(t *testing.T) {
	t.Parallel()
	l := startLoad(t, fleet.Options{Servers: 3, Config: []string{"JOB_DEFAULT_LEASE_DURATION = 10"}})
	l.cutOff(l.Agents[0])
	// On a busy machine, so short a lease may lapse on the other host too.
	l.mayRepeat = append(l.mayRepeat, l.Agents[1].Name)
	l.finish()
}

func TestRandomFaults(t *testing.T) {
	if *faults == 0 {
		t.Skip("the long form: go test ./e2e/cluster -run RandomFaults -v -timeout 1h -faults 40 -seed 7")
	}
	l := startLoad(t, fleet.Options{
		Servers: 3, Disk: fmt.Sprint(diskMegabytes(), "m"), Respawn: true,
		Config: []string{fmt.Sprint("JOB_DEFAULT_LEASE_DURATION = ", randomLease.Seconds())},
	})
	l.deliverOutputs()
	random := rand.New(rand.NewPCG(*seed, 1))
	server := func() *fleet.Host { return append(slices.Clone(l.Servers), l.Leader())[random.IntN(4)] }
	deck := []func(){
		l.failOver,
		func() { l.kill(server()) },
		func() { l.pause(server()) },
		func() { l.partition(server()) },
		func() { l.killAllBut(server()) },
		func() { l.cutOff(l.Agents[0]) },
		func() { l.replace(server()) },
		func() { l.spoil(server(), random) },
		func() { l.fillOne(server()) },
		func() { l.fillTwo(server()) },
		func() { l.crashAgent(l.Agents[1]) },
		func() { l.hangFilesystem(l.Agents[random.IntN(2)]) },
		func() { l.sicken(l.Agents[random.IntN(2)]) },
		l.crashLoop,
		l.printTooMuch,
		l.killAll,
		l.restartEach,
	}
	for n := range *faults {
		if n%len(deck) == 0 {
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		t.Logf("fault %d at %s", n+1, time.Now().Format("15:04:05.0"))
		deck[n%len(deck)]()
	}
	l.finish()
}

// during waits for progress under a fault, ends it, and waits for all to be well.
func (l *load) during(fault string, began time.Time, end func()) time.Duration {
	l.t.Helper()
	took := time.Since(began) + l.awaitProgress(time.Now())
	l.t.Logf("%s: a new job started after %.1f s", fault, took.Seconds())
	end()
	l.AwaitReady(l.Servers...)
	l.awaitProgress(time.Now())
	return took
}

func (l *load) role(server *fleet.Host) string {
	if server == l.Leader() {
		return "the leader " + server.Name
	}
	return "the follower " + server.Name
}

// kill returns the time until a job that was submitted afterwards started.
func (l *load) kill(server *fleet.Host) time.Duration {
	l.t.Helper()
	fault, began := "killed "+l.role(server), time.Now()
	server.Kill()
	return l.during(fault, began, server.Start)
}

// failOver kills the leader. A machine that is busy with other work may be late once or twice.
func (l *load) failOver() {
	l.t.Helper()
	if !slices.ContainsFunc([]int{1, 2, 3}, func(int) bool { return l.kill(l.Leader()) <= failover }) {
		l.t.Errorf("in three tries, jobs never started within %v", failover)
	}
}

// replace kills a server, and starts it again with an empty disk.
func (l *load) replace(server *fleet.Host) {
	l.t.Helper()
	fault, began := "wiped "+l.role(server), time.Now()
	server.Pause()
	// Names with a dot first are temporary, and it may have stopped halfway through renaming one.
	for _, path := range pool.Must(filepath.Glob(server.Proc("root" + fleet.Data + "/[^.]*"))).Or(l.t) {
		if err := os.RemoveAll(path); err != nil {
			l.t.Fatal(err)
		}
	}
	server.Kill()
	l.during(fault, began, server.Start)
}

func (l *load) pause(server *fleet.Host) {
	l.t.Helper()
	fault, began := "paused "+l.role(server), time.Now()
	server.Pause()
	l.during(fault, began, server.Resume)
}

// partition cuts a server off from its peers. Agents and users still reach it.
func (l *load) partition(server *fleet.Host) {
	l.t.Helper()
	fault, began := "partitioned "+l.role(server), time.Now()
	heal := server.Partition(l.Others(server)...)
	l.during(fault, began, func() {
		if l.Client(server).Ready(l.Context()) == nil {
			l.t.Errorf("%s says that it is ready, without its peers", server.Name)
		}
		// The others may have revoked it meanwhile.
		pool.Eventually(l.t, server.Name+" to stop trusting tokens", func() bool {
			_, err := l.Client(server).WhoAmI(l.Context())
			return errors.Is(err, sdk.ErrUnavailable)
		})
		heal()
	})
}

func (l *load) killAll() {
	l.t.Helper()
	fleet.KillAll(l.Servers...)
	l.awaitLongJobs()
	l.bringBack("killed all", l.Servers)
}

func (l *load) killAllBut(server *fleet.Host) {
	l.t.Helper()
	fault := "killed all but " + l.role(server)
	fleet.KillAll(l.Others(server)...)
	began := time.Now()
	_, err := l.submit(l.Context(), witnessedJob("", 0))
	took := time.Since(began)
	l.t.Logf("%s: a submission failed after %.1f s: %v", fault, took.Seconds(), err)
	if !errors.Is(err, sdk.ErrUnavailable) || !strings.Contains(fmt.Sprint(err), "servers may be down") || took > 2*failover {
		l.t.Error("it must fail quickly, and say that servers are down")
	}
	l.awaitLongJobs()
	l.bringBack(fault, l.Others(server))
}

func (l *load) bringBack(fault string, servers []*fleet.Host) {
	l.t.Helper()
	for _, server := range servers {
		server.Start()
	}
	l.during(fault+", and started them", time.Now(), func() {})
}

// restartEach is a rolling restart, as docs/operations.md describes it.
func (l *load) restartEach() {
	l.t.Helper()
	for _, server := range l.Servers {
		fault, began := "stopped "+l.role(server), time.Now()
		if code := server.Stop(); code != 0 {
			l.t.Errorf("%s exited with %d", server.Name, code)
		}
		l.during(fault, began, server.Start)
	}
}

// cutOff partitions an agent from all servers until the pool has given its jobs up.
func (l *load) cutOff(agent *fleet.Host) {
	l.t.Helper()
	l.mayRepeat = append(l.mayRepeat, agent.Name)
	id := l.startLong(agent, 0)
	heal, began := agent.Partition(l.Servers...), time.Now()
	// Each new controller counts the lease from its own election.
	pool.Within(l.t, 2*randomLease+pool.Patience, "job "+id.String()+" to run elsewhere", func() bool { return len(l.seen.copies(id)) > 1 })
	l.t.Logf("cut off %s: its job ran elsewhere after %.1f s", agent.Name, time.Since(began).Seconds())
	if host := pool.Must(l.Admin.Host(l.Context(), events.HostName(agent.Name))).Or(l.t); host.State != "Absent" {
		l.t.Errorf("%s shows as %s", agent.Name, host.State)
	}
	heal()
	l.awaitJobOn(agent)
	pool.WriteFile(l.t, l.Dir, "finish-"+id.String(), "")
}
