package bench

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	jobsFlag   = flag.Int("jobs", 0, "the jobs in each run of a rate, in place of the benchmark's own number")
	roundsFlag = flag.Int("rounds", 5, "how often the sides of a comparison take turns")
)

// jobsOr returns the number of jobs for a run, unless -jobs gives another.
func jobsOr(usual int) int { return cmp.Or(*jobsFlag, usual) }

// part is a share of Roost whose CPU time is counted apart.
type part struct {
	name string
	used func(*testing.B) time.Duration
}

func processes(name string, pids ...int) part {
	return part{name, func(b *testing.B) (sum time.Duration) {
		for _, pid := range pids {
			sum += cpuTime(b, pid)
		}
		return sum
	}}
}

// side is one way to run jobs, which a comparison measures in turn with others.
type side struct {
	name  string
	parts []part
	// run has so many jobs run, and returns how long that took.
	run func(b *testing.B, jobs int) time.Duration

	// Each round adds jobs a second to rates, and to cpu each part's time for one job.
	rates []float64
	cpu   map[string][]time.Duration
}

// inTurns measures the sides round by round, so that the machine's drift falls on all.
// Each run is a sub-benchmark with its side's name, by which -bench can pick one side.
func inTurns(b *testing.B, jobs int, sides ...*side) {
	b.Helper()
	for range *roundsFlag {
		for _, s := range sides {
			if !b.Run(s.name, func(b *testing.B) { s.measure(b, jobs) }) {
				b.FailNow()
			}
		}
	}
}

func (s *side) measure(b *testing.B, jobs int) {
	if s.cpu == nil {
		s.cpu = map[string][]time.Duration{}
	}
	before := make([]time.Duration, len(s.parts))
	for i, p := range s.parts {
		before[i] = p.used(b)
	}
	rate := float64(jobs) / s.run(b, jobs).Seconds()
	s.rates = append(s.rates, rate)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate, "jobs/s")
	for i, p := range s.parts {
		each := (p.used(b) - before[i]) / time.Duration(jobs)
		s.cpu[p.name] = append(s.cpu[p.name], each)
		b.ReportMetric(each.Seconds()*1000, p.name+"-ms/job")
	}
}

// rate is the median of jobs a second, or 0 for a side that did not run.
func (s *side) rate() float64 {
	if len(s.rates) == 0 {
		return 0
	}
	return middle(s.rates)
}

// report adds the side's rate, and the CPU of its parts.
func (s *side) report(what string) {
	if len(s.rates) == 0 {
		return
	}
	note(what, "%.0f a second", s.rate())
	var total time.Duration
	var each []string
	for _, p := range s.parts {
		used := middle(s.cpu[p.name])
		total, each = total+used, append(each, fmt.Sprintf("%s %.2f", p.name, used.Seconds()*1000))
	}
	if total > 0 {
		note("    Roost's CPU for each", "%s: %s", ms(total), strings.Join(each, ", "))
	}
}

// ratios returns each round's rate as a multiple of another side's, or none unless both ran.
func (s *side) ratios(base *side) (ratios []float64) {
	for round := range min(len(s.rates), len(base.rates)) {
		ratios = append(ratios, s.rates[round]/base.rates[round])
	}
	return ratios
}

// judgeAgainst judges the median of those ratios, by a target in percent.
func (s *side) judgeAgainst(base *side, what string, target float64) {
	if ratios := s.ratios(base); len(ratios) > 0 {
		share := 100 * middle(ratios)
		judge(what, share >= target, fmt.Sprintf("%.0f%%", target), "%.0f%% (rounds: %.0f to %.0f%%)", share, 100*slices.Min(ratios), 100*slices.Max(ratios))
	}
}
