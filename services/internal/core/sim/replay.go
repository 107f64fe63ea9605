package sim

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// shortRun is the run time below which bounded slowdown counts no job.
const shortRun = 10

// Setup is the pool on which a trace is replayed.
type Setup struct {
	CPUs int
	// HostCPUs is the size of a host. Zero puts all the CPUs in one.
	HostCPUs int
	Policy   events.Policy
	// NoEstimates hides the users' estimates from the planner.
	NoEstimates bool
}

// Figures is how well a trace was scheduled.
type Figures struct {
	Jobs int `json:"jobs"`
	// Skipped jobs have no submit time, run time or width, or are wider than the pool.
	Skipped             int            `json:"skipped"`
	MeanWait            events.Seconds `json:"mean_wait_s"`
	MaxWait             events.Seconds `json:"max_wait_s"`
	MeanBoundedSlowdown float64        `json:"mean_bounded_slowdown"`
	Utilization         float64        `json:"utilization"`
}

// Replay runs a trace's jobs, each as a gang of one-CPU nodes. They must be in
// order of submission.
func Replay(ctx context.Context, trace []Job, setup Setup) (Figures, error) {
	var jobs []Job
	for _, job := range trace {
		if job.Submit >= 0 && job.Run > 0 && job.Width > 0 && job.Width <= setup.CPUs {
			job.Run = min(job.Run, cmp.Or(job.Estimate, job.Run))
			jobs = append(jobs, job)
		}
	}
	if len(jobs) == 0 {
		return Figures{}, fmt.Errorf("none of the trace's %d jobs has a submit time and a run time, and fits on %d CPUs", len(trace), setup.CPUs)
	}
	epoch := time.Unix(0, 0)
	p := NewPool(epoch)
	if err := setup.build(p); err != nil {
		return Figures{}, err
	}
	p.State.Effects = new(projection.Effects)
	var sums tally
	for i, job := range jobs {
		if err := cmp.Or(ctx.Err(), p.RunUntil(epoch.Add(job.Submit.Duration())), setup.submit(p, job)); err != nil {
			return Figures{}, err
		}
		if i+1 == len(jobs) || jobs[i+1].Submit > job.Submit {
			if err := p.Schedule(); err != nil {
				return Figures{}, err
			}
			sums.collect(p.State.Effects, jobs)
		}
	}
	for at, more := p.NextEnd(); more; at, more = p.NextEnd() {
		if err := cmp.Or(ctx.Err(), p.RunUntil(at), p.Schedule()); err != nil {
			return Figures{}, err
		}
		sums.collect(p.State.Effects, jobs)
	}
	if sums.jobs < len(jobs) {
		return Figures{}, fmt.Errorf("%d jobs never ran", len(jobs)-sums.jobs)
	}
	n, span := float64(sums.jobs), p.Now().Sub(epoch).Seconds()-float64(jobs[0].Submit)
	return Figures{
		Jobs: sums.jobs, Skipped: len(trace) - len(jobs), MeanWait: events.Seconds(sums.wait / n), MaxWait: events.Seconds(sums.maxWait),
		MeanBoundedSlowdown: sums.slowdown / n, Utilization: sums.work / (span * float64(setup.CPUs)),
	}, nil
}

func (s Setup) build(p *Pool) error {
	const nodeMemory = 128
	config := events.DefaultPoolConfig()
	config.Policy = s.Policy
	if err := p.Do(rules.Command{Configure: &config}); err != nil {
		return err
	}
	size := cmp.Or(s.HostCPUs, s.CPUs)
	for first := 0; first < s.CPUs; first += size {
		cpus := min(size, s.CPUs-first)
		slot := events.SlotAd{Resources: events.Resources{CPUs: cpus, Memory: events.Megabytes(cpus) * nodeMemory}, Partitionable: true}
		if err := p.Join(events.HostName("host"+strconv.Itoa(first/size)), events.HostAd{Slots: []events.SlotAd{slot}}); err != nil {
			return err
		}
	}
	return nil
}

func (s Setup) submit(p *Pool, job Job) error {
	spec := events.JobSpec{Executable: "/job", Universe: events.Parallel, MachineCount: job.Width}
	if !s.NoEstimates {
		spec.EstimatedRuntime = job.Estimate
	}
	_, err := p.Submit(events.UserName("user"+strconv.Itoa(job.User)), events.ClusterSpec{Jobs: []events.JobSpec{spec}}, max(job.Run.Duration(), 1))
	return err
}

// tally adds up finished jobs.
type tally struct {
	jobs                          int
	wait, maxWait, slowdown, work float64
}

// collect takes the finished jobs out of effects. Cluster n is jobs[n-1].
func (t *tally) collect(effects *projection.Effects, jobs []Job) {
	for i := range effects.Finished {
		r := &effects.Finished[i]
		wait, run := r.Past.StartedAt.Sub(r.Origin.SubmittedAt).Seconds(), r.Since.Sub(r.Past.StartedAt).Seconds()
		t.jobs++
		t.wait, t.maxWait = t.wait+wait, max(t.maxWait, wait)
		t.slowdown += max(1, (wait+run)/max(run, shortRun))
		t.work += run * float64(jobs[r.ID.Cluster-1].Width)
	}
	*effects = projection.Effects{Finished: effects.Finished[:0], Clusters: effects.Clusters[:0], Hosts: effects.Hosts[:0]}
}
