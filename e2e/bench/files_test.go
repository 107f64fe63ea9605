package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// home is the submitter's filesystem domain.
const home = "home"

// sweeps is a pool that runs sweeps from "roost submit" to the last file and log entry.
func sweeps(b *testing.B, in inputs, where place) *side {
	b.Helper()
	p, s := pool.Serve(b), &side{name: string(where)}
	if where == inPlace {
		s.parts = withHost(b, p, home)
	} else {
		submitter := p.Agent("submitter", "--cpus=0", pool.Config(b, "FILESYSTEM_DOMAIN = "+home))
		s.parts = append(withHost(b, p, "away"), processes("submitter's-agent", submitter.PID()))
	}
	s.parts = append(s.parts, part{"submit", commandsCPU})
	s.run = func(b *testing.B, jobs int) time.Duration {
		work := newSweep(b, jobs, in, where)
		file := work.submitFile()
		took := timed(func() {
			submit := pool.Spawn(b, append(p.Env(), "ROOST_FILESYSTEM_DOMAIN="+home), "submit", "--terse", file)
			if submit.Wait(b) != 0 {
				b.Fatal("roost submit failed")
			}
			finish(b, p.Admin, pool.Must(events.ParseTarget(strings.TrimSpace(submit.Output()))).Or(b).Cluster, jobs)
			pool.Eventually(b, "the job log", work.logged)
		})
		work.check()
		return took
	}
	return s
}

func BenchmarkFiles(b *testing.B) {
	b.Run("roost", func(b *testing.B) {
		for _, in := range []inputs{ownInputs, sharedInput} {
			b.Run(string(in), func(b *testing.B) {
				here, away := sweeps(b, in, inPlace), sweeps(b, in, onCopies)
				inTurns(b, jobsOr(500), here, away)
				here.report("small jobs with files, " + string(in) + " input: Roost in place")
				away.report("  on a host that shares no files")
				away.judgeAgainst(here, "  to the rate in place", 70)
			})
		}
	})
	for _, where := range []place{inPlace, onCopies} {
		measure := func(b *testing.B, s setup) float64 {
			p, work := s.start(b), newSweep(b, s.jobs(), ownInputs, where)
			defer work.check()
			return peerRate(fmt.Sprintf("  %s, %s", s, where), work.jobs, func() { p.runSweep(work) })
		}
		b.Run(string(where), func(b *testing.B) {
			htcondorName.each(b, measure)
			if where == inPlace {
				slurmName.each(b, measure)
			}
		})
	}
}
