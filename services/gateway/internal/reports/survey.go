package reports

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// mostBins bounds a histogram.
const mostBins = 40

// survey gathers the figures of a report, a record at a time.
type survey struct {
	now    time.Time
	totals api.Totals

	requestMemory, peakMemory, requestDisk, peakDisk series
	requestCPUs, usedCPUs, efficiency                series
	requestTime, runTime, wait                       series

	needs    needs
	failures failures
}

func newSurvey(now time.Time) *survey {
	return &survey{now: now, failures: failures{byCause: map[cause]map[events.HostName]*api.Failure{}, ran: map[events.HostName]int{}}}
}

func (s *survey) add(r *projection.Record) error {
	addUp(&s.totals, r, s.now)
	past := r.History()
	if underWay(r) {
		return nil
	}
	if s.failures.add(r); past.Starts == 0 {
		return nil
	}
	spec := r.Spec.Get()
	last, all := r.Spent()
	asked, running := askedOf(spec, &past), float64(last.Wall-last.Suspended)
	s.requestCPUs.add(float64(asked.CPUs))
	s.requestMemory.add(float64(asked.Memory))
	s.requestDisk.addIfKnown(float64(asked.Disk))
	s.requestTime.addIfKnown(float64(cmp.Or(spec.AllowedExecuteDuration, spec.EstimatedRuntime)))
	s.peakMemory.addIfKnown(float64(past.Usage.PeakMemory))
	s.peakDisk.addIfKnown(float64(past.Usage.PeakDisk))
	s.runTime.add(running)
	s.wait.add(past.FirstStartedAt.Sub(r.Origin.SubmittedAt).Seconds())
	var cpus float64
	// An attempt that was lost with its host left no figures, which is not the same as idling.
	if cpu := float64(last.UserCPU + last.SystemCPU); running > 0 && (past.Exit != nil || cpu > 0) {
		cpus = cpu / running / float64(max(len(past.Nodes), 1))
		s.usedCPUs.add(cpus)
		s.efficiency.add(cpus / float64(max(asked.CPUs, 1)))
	}
	// A job that goes on from its files needs the time of all its attempts.
	if spec.SavesFiles() {
		running = float64(all.Wall - all.Suspended)
	}
	s.needs.add(r, spec, asked, cpus, running)
	return nil
}

func underWay(r *projection.Record) bool {
	return (r.State == events.Running || r.State == events.Suspended) && r.History().Exit == nil
}

// askedOf returns a node's request. That of an expression is what the last attempt got.
func askedOf(spec *events.JobSpec, past *projection.Past) events.Resources {
	asked := spec.Requests()
	if spec.RequestCPUsExpr != "" {
		asked.CPUs = past.Provisioned.CPUs
	}
	if spec.RequestMemoryExpr != "" {
		asked.Memory = past.Provisioned.Memory
	}
	if spec.RequestDiskExpr != "" {
		asked.Disk = past.Provisioned.Disk
	}
	return asked
}

func addUp(t *api.Totals, r *projection.Record, now time.Time) {
	t.Jobs += r.Count
	switch r.State {
	case events.Idle:
		t.Idle += r.Count
	case events.Running, events.Suspended:
		t.Running += r.Count
	case events.Held:
		t.Held += r.Count
	case events.Removed:
		t.Removed += r.Count
	case events.Completed:
		if r.Succeeded() {
			t.Succeeded += r.Count
		} else {
			t.Failed += r.Count
		}
	}
	past := r.History()
	_, spent := r.Spent()
	if underWay(r) {
		wall := events.Seconds(max(now.Sub(past.StartedAt).Seconds(), 0))
		spent.Wall, spent.Slot = spent.Wall+wall, spent.Slot+wall*events.Seconds(cmp.Or(past.GangCPUs, past.Provisioned.CPUs))
	}
	if past.Live != nil {
		spent.UserCPU += past.Live.UserCPU + past.Live.SystemCPU
	}
	hour := time.Hour.Seconds()
	t.CoreHours += float64(spent.Slot) / hour
	t.CPUHours += float64(spent.UserCPU+spent.SystemCPU) / hour
	t.GPUHours += float64(spent.Wall) * float64(past.Provisioned.GPUs*len(past.Nodes)) / hour
}

func (s *survey) report() *api.Report {
	return &api.Report{
		Totals:        s.totals,
		RequestMemory: s.requestMemory.spread(), PeakMemory: s.peakMemory.histogram(1),
		RequestDisk: s.requestDisk.spread(), PeakDisk: s.peakDisk.histogram(1),
		RequestCPUs: s.requestCPUs.spread(), UsedCPUs: s.usedCPUs.spread(), Efficiency: s.efficiency.histogram(0.05),
		RequestTime: s.requestTime.spread(), RunTime: s.runTime.histogram(0.01), Wait: s.wait.spread(),
		Failures: s.failures.list(), Suggestions: []api.Suggestion{},
	}
}

// series has one figure of each job.
type series []float64

func (s *series) add(value float64) { *s = append(*s, math.Round(max(value, 0)*1e3)/1e3) }

// addIfKnown is for a figure that is 0 where it was not given, or not measured.
func (s *series) addIfKnown(value float64) {
	if value > 0 {
		s.add(value)
	}
}

// spread gives as the median, and as the 95th percentile, a figure that some job has.
func (s *series) spread() api.Spread {
	values := *s
	if len(values) == 0 {
		return api.Spread{}
	}
	slices.Sort(values)
	rank := func(percent int) float64 { return values[(len(values)*percent+99)/100-1] }
	return api.Spread{Count: len(values), Min: values[0], Median: rank(50), P95: rank(95), Max: rank(100)}
}

// histogram is spread with bins, whose width is the least of 1, 2, 5, 10 and so on that is enough, and no finer than finest.
func (s *series) histogram(finest float64) api.Spread {
	spread := s.spread()
	for power := 0.01; spread.Count > 0 && spread.Step == 0; power *= 10 {
		for _, step := range []float64{5 * power, 2 * power, power} {
			if step >= finest && spread.Max/step < mostBins {
				spread.Step = step
			}
		}
	}
	for _, value := range *s {
		// Without the nudge, 0.15 would fall short of three steps of 0.05.
		bin := int(value/spread.Step + 1e-9)
		spread.Histogram = append(spread.Histogram, make([]int, max(bin+1-len(spread.Histogram), 0))...)
		spread.Histogram[bin]++
	}
	return spread
}
