package e2e

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// TestStormExceedsNoLimit judges by what the jobs themselves recorded.
func TestStormExceedsNoLimit(t *testing.T) {
	t.Parallel()
	sizes := map[string]int{"a": 4, "b": 3, "c": 2, "solver": 3}
	p := pool.Serve(t, pool.Config(t, "solver_LIMIT = 3"))
	for _, host := range []string{"a", "b", "c"} {
		p.Agent(events.HostName(host), "--cpus", fmt.Sprint(sizes[host]))
	}
	record := filepath.Join(p.Dir, "record")
	pool.WriteFile(t, p.Dir, "record", "")
	pool.Must(0, os.Chmod(record, 0o666)).Or(t)
	random := rand.New(rand.NewPCG(3, 4))
	var clusters []events.ClusterID
	nodes := 0
	for range 80 {
		cpus, licences := 1+random.IntN(2), random.IntN(2)*(1+random.IntN(3))
		spec := pool.Shell(fmt.Sprintf(`from=$(date +%%s%%N); sleep 0.0%d
			echo $from $(date +%%s%%N) $ROOST_HOST %d $((ROOST_NODE == 0 ? %d : 0)) >> %s`, random.IntN(9), cpus, licences, record))
		spec.RequestCPUs, spec.MachineCount, spec.Owner = cpus, 1, events.UserName(fmt.Sprint("user", random.IntN(3)))
		if licences > 0 {
			spec.ConcurrencyLimits = map[events.LimitName]events.Amount{"solver": events.Amount(licences)}
		}
		if random.IntN(4) == 0 {
			spec.Universe, spec.MachineCount = events.Parallel, 2+random.IntN(3)
			spec.Attributes = map[string]events.Expression{"ParallelShutdownPolicy": `"WAIT_FOR_ALL"`}
		}
		nodes += spec.MachineCount
		clusters = append(clusters, p.Submit(spec).Cluster)
	}
	for _, cluster := range clusters {
		p.AwaitCluster(cluster)
	}
	lines := pool.Lines(record)
	if len(lines) != nodes {
		t.Fatalf("%d nodes ran, of %d", len(lines), nodes)
	}
	for name, peak := range peaks(t, lines) {
		if peak > sizes[name] || peak < 2 {
			t.Errorf("%s peaked at %d of %d", name, peak, sizes[name])
		}
	}
	p.Verify()
}

// peaks returns the most that was used at once of each host's CPUs, and of the licence.
func peaks(t *testing.T, lines []string) map[string]int {
	t.Helper()
	type step struct {
		at     int64
		name   string
		amount int
	}
	var steps []step
	for _, line := range lines {
		var from, to int64
		var host string
		var cpus, licences int
		pool.Must(fmt.Sscan(line, &from, &to, &host, &cpus, &licences)).Or(t)
		steps = append(steps, step{from, host, cpus}, step{to, host, -cpus}, step{from, "solver", licences}, step{to, "solver", -licences})
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	inUse, peak := map[string]int{}, map[string]int{}
	for _, s := range steps {
		inUse[s.name] += s.amount
		peak[s.name] = max(peak[s.name], inUse[s.name])
	}
	return peak
}

func TestFactorsSetTheShares(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "8", pool.Config(t, "PRIORITY_HALFLIFE = 2"))
	clusters := map[events.ClusterID]events.UserName{}
	for user, factor := range map[events.UserName]float64{"alice": 1, "bob": 3} {
		pool.Must(p.Admin.SetFactor(p.Context(), user, factor)).Or(t)
		clusters[p.Submit(api.JobSpec{Executable: "/bin/sleep", Arguments: []string{"0.05"}, Count: 1_000_000, Owner: user}).Cluster] = user
	}
	const warmUp, counted = 300, 900
	held, matched, ended := map[events.UserName]time.Duration{}, map[events.JobID]time.Time{}, 0
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeSlotMatched, events.TypeJobCompleted}}, func(e events.Event) bool {
		job := e.Data.(events.AboutJobs).Jobs().Job
		if e.Type == events.TypeSlotMatched {
			matched[job] = e.Time
		} else if ended++; ended > warmUp {
			held[clusters[job.Cluster]] += e.Time.Sub(matched[job])
		}
		return ended == warmUp+counted
	})
	if ratio := float64(held["alice"]) / float64(held["bob"]); math.Abs(ratio/3-1) > 0.05 {
		t.Errorf("core time went %.2f to 1, want 3 to 1 within 5%%", ratio)
	}
}

func TestGangIsNotStarvedBySmallJobs(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "4", pool.Config(t, "solver_LIMIT = 4"))
	stream := pool.Shell("sleep 0.$((1 + $(Process) % 3))")
	stream.Count, stream.Owner, stream.ConcurrencyLimits = 1_000_000, "alice", map[events.LimitName]events.Amount{"solver": 1}
	p.AwaitState(p.Submit(stream), events.Completed)
	for _, spec := range []api.JobSpec{
		{Universe: events.Parallel, MachineCount: 4, Owner: "bob"},
		{RequestCPUs: 4, Owner: "alice"},
		{ConcurrencyLimits: map[events.LimitName]events.Amount{"solver": 4}, Owner: "carol"},
	} {
		spec.Executable = "/bin/true"
		p.AwaitState(p.Submit(spec), events.Completed)
	}
}
