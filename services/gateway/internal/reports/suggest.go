package reports

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// headroom is the room over the most that any job took.
	headroom = 1.25
	// leastCPUTime is the run below which a start's own work would pass for the job's.
	leastCPUTime = 1.0
)

// needs is what the jobs have shown that they need.
type needs struct {
	// cpus and seconds are the most of any job that succeeded. One that failed may not have come far.
	cpus, seconds float64
	// outgrown is the most memory that a job was stopped at, and overrun the longest limit.
	outgrown events.Megabytes
	overrun  events.Seconds
	// limited says that some job has a time limit.
	limited bool
}

func (n *needs) add(r *projection.Record, spec *events.JobSpec, asked events.Resources, cpus, seconds float64) {
	past := r.History()
	hold := cmp.Or(r.Hold, past.LastHold)
	n.limited = n.limited || spec.AllowedExecuteDuration > 0
	switch {
	case r.Succeeded():
		if n.seconds = max(n.seconds, seconds); seconds >= leastCPUTime {
			n.cpus = max(n.cpus, cpus)
		}
	case hold == nil || r.State == events.Completed:
	case hold.Code == events.HoldOverMemory:
		n.outgrown = max(n.outgrown, min(asked.Memory, past.Provisioned.Memory))
	case hold.Code == events.HoldOverDuration:
		n.overrun = max(n.overrun, events.Seconds(seconds))
	}
}

// suggest lowers a request only on the evidence of a job that succeeded.
func (s *survey) suggest(r *api.Report) []api.Suggestion {
	all := []api.Suggestion{}
	add := func(command, value, format string, args ...any) {
		all = append(all, api.Suggestion{Command: command, Value: value, Reason: fmt.Sprintf(format, args...)})
	}
	n, peak, proven := &s.needs, events.Megabytes(r.PeakMemory.Max), s.needs.seconds > 0
	switch {
	case n.outgrown > 0:
		add("request_memory", size(max(2*float64(n.outgrown), headroom*float64(peak))), "a job was stopped at %s, so its need is not known", n.outgrown.Short())
	case proven && peak > 0:
		add("request_memory", size(headroom*float64(peak)), "the highest peak was %s", peak.Short())
	}
	if proven && n.seconds >= leastCPUTime {
		// A little over a whole number is a helper thread, and needs no core.
		cpus := max(1, math.Ceil(n.cpus-0.2))
		add("request_cpus", strconv.Itoa(int(cpus)), "the busiest job kept %.2f busy", n.cpus)
	}
	if disk := r.PeakDisk.Max / 1024; proven && (r.RequestDisk.Count > 0 && disk > 0 || disk >= 1024) {
		add("request_disk", size(headroom*disk), "the highest peak was %s", events.Megabytes(math.Ceil(disk)).Short())
	}
	switch longest := events.Seconds(n.seconds).Duration().Round(100 * time.Millisecond); {
	case n.overrun > 0:
		add("allowed_execute_duration", seconds(2*float64(n.overrun)), "a job was stopped after %s, so its need is not known", n.overrun.Duration().Round(time.Second))
	case proven && n.limited:
		add("allowed_execute_duration", seconds(2*n.seconds), "the longest run that succeeded took %s", longest)
	case proven:
		add("estimated_runtime", seconds(headroom*n.seconds), "the longest run that succeeded took %s; with an estimate, jobs can fill gaps", longest)
	}
	return all
}

// size rounds megabytes up to what a person would write.
func size(megabytes float64) string {
	step := 32.0
	for step*8 < megabytes {
		step *= 2
	}
	rounded := int64(step * math.Ceil(megabytes/step))
	if rounded%1024 == 0 {
		return strconv.FormatInt(rounded/1024, 10) + "G"
	}
	return strconv.FormatInt(rounded, 10) + "M"
}

// seconds rounds up to whole minutes, or from an hour on to quarters of one.
func seconds(s float64) string {
	step := time.Minute.Seconds()
	if s > time.Hour.Seconds() {
		step *= 15
	}
	return strconv.FormatInt(int64(step*math.Ceil(s/step)), 10)
}
