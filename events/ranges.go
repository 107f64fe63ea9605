package events

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseRange is [ParseTarget] that also reads a range of jobs, such as "12.8-11" or "12.8-12.11".
func ParseRange(text string) (Target, error) {
	firstText, lastText, isRange := strings.Cut(text, "-")
	target, err := ParseTarget(firstText)
	if err == nil && !isRange {
		return target, nil
	}
	last, lastErr := strconv.ParseUint(strings.TrimPrefix(lastText, target.Cluster.Target().String()+"."), 10, 31)
	switch {
	case err != nil || lastErr != nil || target.Whole:
		return Target{}, fmt.Errorf("%.80q is not a job id such as 12.0, a range such as 12.0-9 or a cluster id such as 12", text)
	case int(last) < target.Proc:
		return Target{}, fmt.Errorf("the range %s ends before it begins", text)
	}
	target.More = int(last) - target.Proc
	return target, nil
}

// Single reports whether the target names one job.
func (t Target) Single() bool { return !t.Whole && t.More == 0 }

// Last returns the highest id that the target could select.
func (t Target) Last() JobID {
	if t.Whole {
		return JobID{Cluster: t.Cluster, Proc: math.MaxInt32}
	}
	return JobID{Cluster: t.Cluster, Proc: t.Proc + t.More}
}

// Target selects the jobs of the range.
func (r JobRange) Target() Target {
	return Target{Cluster: r.Job.Cluster, Proc: r.Job.Proc, More: max(r.Count-1, 0)}
}

// Within returns those of the jobs that a target selects. It must overlap them.
func (r JobRange) Within(t Target) JobRange {
	first, last := max(r.Job.Proc, t.Proc), min(r.Job.Proc+r.Count-1, t.Last().Proc)
	return JobRange{JobID{r.Job.Cluster, first}, last - first + 1}
}

// AppendRange adds jobs to a list, as a part of its last range if they follow that.
func AppendRange(ranges []JobRange, jobs JobRange) []JobRange {
	if n := len(ranges) - 1; n >= 0 && jobs.Job == (JobID{ranges[n].Job.Cluster, ranges[n].Job.Proc + ranges[n].Count}) {
		ranges[n].Count += jobs.Count
		return ranges
	}
	return append(ranges, jobs)
}
