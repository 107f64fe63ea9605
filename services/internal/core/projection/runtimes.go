package projection

import (
	"math"
	"time"

	"github.com/roost-sched/roost/events"
)

const (
	// runsRemembered is about how many jobs the pool's averages cover.
	runsRemembered = 256
	// widthsRemembered bounds the widths for which an account keeps run times.
	widthsRemembered = 32
	shortestRun      = 0.001
)

// RunTimes is moving averages over the jobs that ended by themselves.
type RunTimes struct {
	Count      int     `json:"count"`
	Mean       float64 `json:"mean"`
	MeanSquare float64 `json:"mean_square"`
	MeanLog    float64 `json:"mean_log"`
}

// Horizon returns the mean length of a job that is found running at some
// moment, which is about how long the pool takes to drain. It is 0 until a job
// has ended.
func (r RunTimes) Horizon() events.Seconds {
	if r.Count == 0 {
		return 0
	}
	return events.Seconds(r.MeanSquare / r.Mean)
}

// Spread returns the part of the horizon that comes of run times being unlike:
// their variance over their mean.
func (r RunTimes) Spread() events.Seconds { return max(r.Horizon()-events.Seconds(r.Mean), 0) }

// Typical returns the geometric mean, or 0 until a job has ended.
func (r RunTimes) Typical() events.Seconds {
	if r.Count == 0 {
		return 0
	}
	return events.Seconds(math.Exp(r.MeanLog))
}

func (r *RunTimes) add(seconds float64) {
	r.Count = min(r.Count+1, runsRemembered)
	n := float64(r.Count)
	r.Mean += (seconds - r.Mean) / n
	r.MeanSquare += (seconds*seconds - r.MeanSquare) / n
	r.MeanLog += (math.Log(seconds) - r.MeanLog) / n
}

// LastRuns is an account's last two run times at one width.
type LastRuns struct {
	// CPUs is the width, or 0 for any.
	CPUs   int            `json:"cpus,omitempty"`
	Last   events.Seconds `json:"last_s"`
	Before events.Seconds `json:"before_s"`
	// EndedAt is when the last one ended.
	EndedAt time.Time `json:"ended_at"`
}

// Prediction is the range in which a run time is expected.
type Prediction struct{ Least, Most events.Seconds }

// Middle returns the mean of the range's ends.
func (p Prediction) Middle() events.Seconds { return (p.Least + p.Most) / 2 }

// Predict returns how long the account's next job of some width is likely to
// run: as its last two of that width did, else its last two of any, else as is
// typical of the pool. It returns zeros until a job has ended.
func (s *State) Predict(a *Account, cpus int) Prediction {
	if len(a.Runs) == 0 {
		typical := s.RunTimes.Typical()
		return Prediction{typical, typical}
	}
	best := a.Runs[0]
	for _, runs := range a.Runs[1:] {
		if runs.CPUs == cpus {
			best = runs
			break
		}
	}
	return Prediction{min(best.Last, best.Before), max(best.Last, best.Before)}
}

// LastEnd returns when the account's last job of at least some width ended, or zero.
func (a *Account) LastEnd(cpus int) time.Time {
	for _, runs := range a.Runs {
		if runs.CPUs >= cpus {
			return runs.EndedAt
		}
	}
	return time.Time{}
}

func (s *State) noteRunTime(a *Attempt) {
	if a.Spec.Get().Universe == events.Local {
		return
	}
	ran := events.Seconds(max(s.Time.Sub(a.StartedAt).Seconds(), shortestRun))
	s.RunTimes.add(float64(ran))

	old, width := a.Account.Runs, a.Spec.width()
	runs := append(make([]LastRuns, 0, len(old)+2), LastRuns{0, ran, ran, s.Time}, LastRuns{width, ran, ran, s.Time})
	for _, earlier := range old {
		switch {
		case earlier.CPUs == 0:
			runs[0].Before = earlier.Last
		case earlier.CPUs == width:
			runs[1].Before = earlier.Last
		case len(runs) <= widthsRemembered:
			runs = append(runs, earlier)
		}
	}
	a.Account.Runs = runs
}

// width returns the cores that the spec asks for in all.
func (s *Spec) width() (cpus int) {
	for _, part := range s.Parts() {
		cpus += part.MachineCount * part.RequestCPUs
	}
	return cpus
}
