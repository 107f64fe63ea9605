package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

const (
	licences = 4
	hostCPUs = 4
	// backlog is how many acknowledged jobs the load keeps waiting.
	backlog = 6
	// mostJobs bounds the load, whatever becomes of the test.
	mostJobs = 20_000
)

// load is a pool of two hosts under a steady stream of short jobs, beside a
// long job on each host that holds a licence.
type load struct {
	*fleet.Fleet
	t    *testing.T
	seen *witness
	// long has each host's long job.
	long map[*fleet.Host]events.JobID
	// mayRepeat has the hosts whose jobs a fault may have ended.
	mayRepeat []string
	stop      func()

	mu sync.Mutex
	// acknowledged has the time at which each job's submission began.
	acknowledged map[events.JobID]time.Time
	unstarted    []events.JobID
	// progress is the latest such time of a job that has started.
	progress time.Time
	// outputs, if not nil, has the file that each job prints its id to.
	outputs map[events.JobID]string
}

func startLoad(t *testing.T, options fleet.Options) *load {
	t.Helper()
	options.Config = append(options.Config, fmt.Sprint("licence_LIMIT = ", licences))
	l := &load{
		Fleet: fleet.Start(t, &images, options), t: t,
		long: map[*fleet.Host]events.JobID{}, acknowledged: map[events.JobID]time.Time{},
	}
	t.Cleanup(l.showFailure)
	l.seen = newWitness(t, filepath.Join(l.Dir, "witness"))
	for _, name := range []events.HostName{"node1", "node2"} {
		host := l.Agent(name, "--cpus", strconv.Itoa(hostCPUs))
		l.long[host] = l.startLong(host, 1)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var submitting sync.WaitGroup
	submitting.Go(func() { l.keepSubmitting(ctx) })
	l.stop = func() { cancel(); submitting.Wait() }
	t.Cleanup(l.stop)
	l.awaitProgress(time.Now())
	return l
}

// showFailure adds the pool's own account to a test that has failed.
func (l *load) showFailure() {
	if !l.t.Failed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	for job, err := range l.Admin.Jobs(ctx, sdk.JobFilter{Queued: true}) {
		why, unknown := l.Admin.Why(ctx, job.ID)
		l.t.Log(why.Summary, why.Details, errors.Join(err, unknown))
	}
	const shown = 100
	last, _ := l.Admin.Seq(ctx)
	for e, err := range l.Admin.Events(ctx, sdk.EventFilter{After: max(last, shown) - shown}) {
		l.t.Logf("%s %s %.300s %v", e.Time.Format(time.StampMilli), e.Type, fmt.Sprintf("%+v", e.Data), err)
	}
}

// startLong starts a job on a host that lasts until the file finish, or finish-ID, is there.
// Should it run again, any host will do.
func (l *load) startLong(host *fleet.Host, held int) events.JobID {
	l.t.Helper()
	spec := witnessedJob("until [ -e /shared/finish ] || [ -e /shared/finish-$ROOST_JOB_ID ]; do live; done", held)
	spec.Requirements, spec.Priority = events.Expression(fmt.Sprintf("Machine == %q || NumJobStarts > 0", host.Name)), 1
	id := pool.Must(l.submit(l.Context(), spec)).Or(l.t)
	pool.Eventually(l.t, "a long job to start on "+host.Name, func() bool { return len(l.seen.copies(id)) > 0 })
	return id
}

func witnessedJob(script string, held int) api.JobSpec {
	spec := pool.Shell(witnessed + script)
	spec.Environment = map[string]string{"LICENCES": strconv.Itoa(held), "BEAT": fmt.Sprint(beat.Seconds())}
	if held > 0 {
		spec.ConcurrencyLimits = map[events.LimitName]events.Amount{"licence": events.Amount(held)}
	}
	return spec
}

func (l *load) submit(ctx context.Context, spec api.JobSpec) (events.JobID, error) {
	began := time.Now()
	l.mu.Lock()
	if l.outputs != nil {
		spec.InitialDir, spec.FilesystemDomain, spec.Output = fleet.Shared, "desk", fmt.Sprint("output-", began.UnixNano())
	}
	l.mu.Unlock()
	submitted, err := l.Admin.Submit(ctx, spec)
	if err != nil {
		return events.JobID{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, twice := l.acknowledged[submitted.First]; twice {
		l.t.Errorf("the id %s was given out twice", submitted.First)
	}
	l.acknowledged[submitted.First], l.unstarted = began, append(l.unstarted, submitted.First)
	if spec.Output != "" {
		l.outputs[submitted.First] = spec.Output
	}
	return submitted.First, nil
}

func (l *load) keepSubmitting(ctx context.Context) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for range mostJobs + *faults*200 {
		for ready := false; !ready; ready = l.waiting() < backlog {
			select {
			case <-ctx.Done():
				return
			case <-time.After(*beat):
			}
		}
		_, err := l.submit(ctx, witnessedJob(strings.Repeat("live;", 1+random.IntN(4)), []int{0, 0, 1, 2}[random.IntN(4)]))
		if err != nil && ctx.Err() == nil && !errors.Is(err, sdk.ErrUnavailable) && !errors.Is(err, sdk.ErrFull) {
			l.t.Errorf("a submission failed with %v", err)
		}
	}
}

// waiting counts the acknowledged jobs that have not started.
func (l *load) waiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unstarted = slices.DeleteFunc(l.unstarted, func(id events.JobID) bool {
		started := len(l.seen.copies(id)) > 0
		if began := l.acknowledged[id]; started && began.After(l.progress) {
			l.progress = began
		}
		return started
	})
	return len(l.unstarted)
}

// awaitProgress waits for the start of a job that was submitted after a moment,
// and returns how long after the moment that was.
func (l *load) awaitProgress(since time.Time) time.Duration {
	l.t.Helper()
	pool.Eventually(l.t, "a new job to start", func() bool {
		l.Revive()
		l.waiting()
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.progress.After(since)
	})
	return time.Since(since)
}

// awaitLongJobs waits for a new sign of life from each long job.
func (l *load) awaitLongJobs() {
	l.t.Helper()
	before := l.seen.now()
	for _, id := range l.long {
		pool.Eventually(l.t, "job "+id.String()+" to run on", func() bool {
			return slices.ContainsFunc(l.seen.copies(id), func(c life) bool { return c.last >= before })
		})
	}
}

// finish lets every job end, and checks what the jobs saw against what the pool says.
func (l *load) finish() {
	t := l.t
	t.Helper()
	l.stop()
	pool.WriteFile(t, l.Dir, "finish", "")
	l.AwaitReady(l.Servers...)
	pool.Eventually(t, "the queue to empty", func() bool {
		queued, err := sdk.Collect(l.Admin.Jobs(t.Context(), sdk.JobFilter{Queued: true}))
		return err == nil && len(queued) == 0
	})
	lives := l.seen.since(0)
	for _, breach := range breaches(lives, licences, hostCPUs) {
		t.Error(breach)
	}
	for n, c := range lives {
		again := slices.ContainsFunc(lives[n+1:], func(later life) bool { return later.job == c.job })
		if (again || !c.ended) && !slices.Contains(l.mayRepeat, c.host) {
			t.Errorf("%s was disturbed on %s", c.job, c.host)
		}
	}
	for _, server := range l.Servers {
		l.checkNoneLost(server)
	}
	l.checkOutputs()
	l.Verify()
	t.Logf("%d jobs were acknowledged, and %d copies ran", len(l.acknowledged), len(lives))
}

func (l *load) checkNoneLost(server *fleet.Host) {
	client := l.Client(server)
	pool.Eventually(l.t, server.Name+" to catch up", func() bool {
		queued, err := sdk.Collect(client.Jobs(l.t.Context(), sdk.JobFilter{Queued: true}))
		return err == nil && len(queued) == 0
	})
	succeeded := map[events.JobID]bool{}
	for job, err := range client.Jobs(l.Context(), sdk.JobFilter{}) {
		succeeded[pool.Must(job, err).Or(l.t).ID] = job.ExitCode != nil && *job.ExitCode == 0
	}
	for id := range l.acknowledged {
		if ended := slices.ContainsFunc(l.seen.copies(id), func(c life) bool { return c.ended }); !succeeded[id] || !ended {
			l.t.Errorf("%s is lost: it ran to its end: %t; %s says that it succeeded: %t", id, ended, server.Name, succeeded[id])
		}
	}
}
