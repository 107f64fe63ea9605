package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/roost-sched/roost/events"
)

// workload describes a made-up trace, in which users submit in bursts.
type workload struct {
	cpus, users int
	// typical is the median run time, and load the part of the pool that is asked for.
	typical events.Seconds
	load    float64
}

func (w workload) trace(random *rand.Rand) []Job {
	const bursts = 1500
	logNormal := func(sigma float64) events.Seconds { return events.Seconds(math.Exp(sigma * random.NormFloat64())) }
	habits := make([]events.Seconds, w.users)
	for user := range habits {
		habits[user] = w.typical * logNormal(1)
	}
	var jobs []Job
	var work float64
	for range bursts {
		user, at := random.IntN(w.users), events.Seconds(random.Float64())
		width := int(math.Round(math.Pow(float64(w.cpus), math.Pow(random.Float64(), 1.5))))
		length := habits[user] * logNormal(0.7)
		for range 1 + random.IntN(5) {
			run := length * logNormal(0.3)
			job := Job{Submit: at, Run: run, Estimate: run * events.Seconds(1+4*random.Float64()), Width: width, User: user}
			if random.IntN(10) == 0 {
				// It fails early.
				job.Run /= 50
			}
			jobs, work = append(jobs, job), work+float64(job.Run)*float64(width)
		}
	}
	for i := range jobs {
		jobs[i].Submit *= events.Seconds(work / (w.load * float64(w.cpus)))
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return jobs
}

// TestDefaultHoldsOnOtherWorkloads compares the default policy with easy, which
// has the users' estimates, on pools of other sizes and jobs of other lengths.
func TestDefaultHoldsOnOtherWorkloads(t *testing.T) {
	for seed, w := range []workload{
		{cpus: 16, users: 5, typical: 30, load: 0.7},
		{cpus: 64, users: 20, typical: 600, load: 0.75},
		{cpus: 128, users: 60, typical: 20_000, load: 0.7},
	} {
		t.Run(fmt.Sprintf("%+v", w), func(t *testing.T) {
			t.Parallel()
			trace := w.trace(rand.New(rand.NewPCG(uint64(seed), 1)))
			replay := func(policy events.Policy, noEstimates bool) Figures {
				figures, err := Replay(t.Context(), trace, Setup{CPUs: w.cpus, HostCPUs: 16, Policy: policy, NoEstimates: noEstimates})
				if err != nil {
					t.Fatal(err)
				}
				return figures
			}
			easy := replay(events.PolicyEASY, false)
			for _, noEstimates := range []bool{false, true} {
				got := replay(events.PolicyDefault, noEstimates)
				if got.MeanBoundedSlowdown > easy.MeanBoundedSlowdown || got.MeanWait > 1.1*easy.MeanWait || got.MaxWait > 4*easy.MaxWait {
					t.Errorf("without estimates %t: %+v, against easy's %+v", noEstimates, got, easy)
				}
			}
		})
	}
}
