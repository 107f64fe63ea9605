package bench

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// finish waits until a cluster's jobs have all succeeded.
func finish(b *testing.B, client *sdk.Client, id events.ClusterID, jobs int) {
	b.Helper()
	if cluster := pool.Must(client.Wait(b.Context(), id)).Or(b); cluster.Completed != jobs || cluster.Failed > 0 {
		b.Fatalf("cluster = %+v", cluster)
	}
}

// runCluster returns the time from a submission to its last exit.
func runCluster(b *testing.B, client *sdk.Client, spec api.JobSpec) (id events.ClusterID, took time.Duration) {
	b.Helper()
	took = timed(func() {
		id = pool.Must(client.Submit(b.Context(), spec)).Or(b).First.Cluster
		finish(b, client, id, spec.Count)
	})
	return id, took
}

// trueJobs is a side's way to run /bin/true.
func trueJobs(client *sdk.Client) func(*testing.B, int) time.Duration {
	return func(b *testing.B, jobs int) time.Duration {
		_, took := runCluster(b, client, api.JobSpec{Executable: "/bin/true", Count: jobs})
		return took
	}
}

// rate runs n jobs of /bin/true, and returns jobs a second.
func rate(b *testing.B, p *pool.Pool, n int) float64 {
	b.Helper()
	return float64(n) / trueJobs(p.Admin)(b, n).Seconds()
}

func BenchmarkThroughput(b *testing.B) {
	var roost float64
	b.Run("roost", func(b *testing.B) {
		p, bare := sixteenSlots(b), spawnLoop(b, "floor", slots, "/bin/true")
		up := &side{name: "up", run: trueJobs(p.Admin), parts: []part{
			processes("server+agent", p.Server.PID()), processes("supervisor", supervisorOf(b, p.Server.PID())),
		}}
		inTurns(b, jobsOr(2000), bare, up)
		bare.report("/bin/true on 16 slots: a posix_spawn loop")
		up.report("  Roost")
		up.judgeAgainst(bare, "  Roost to that loop", 85)
		roost = up.rate()

		b.Run("stalled", func(b *testing.B) {
			stallReaders(b, p, 8)
			note("  with 8 stalled readers of events", "%.0f a second", rate(b, p, jobsOr(2000)))
		})
	})
	rival := withPeers(b, func(b *testing.B, s setup) float64 {
		p := s.start(b)
		return peerRate("  "+s.String(), s.jobs(), func() { p.runTrue(s.jobs()) })
	})
	if rival > 0 && roost > 0 {
		judge("  Roost to tuned Slurm", roost >= 15*rival, "15 times", "%.1f times", roost/rival)
	}
}

// peerRate adds and returns the jobs a second of one run.
func peerRate(what string, jobs int, run func()) float64 {
	rate := float64(jobs) / timed(run).Seconds()
	note(what, "%.1f a second, over %d jobs", rate, jobs)
	return rate
}

// stallReaders opens event streams that are never read.
func stallReaders(b *testing.B, p *pool.Pool, n int) {
	b.Helper()
	for range n {
		request := pool.Must(http.NewRequestWithContext(b.Context(), http.MethodGet, p.URL+"/v1/events?follow=true", nil)).Or(b)
		request.Header.Set("Authorization", "Bearer "+p.Token)
		response, err := http.DefaultClient.Do(request)
		pool.Must(0, err).Or(b)
		b.Cleanup(func() { response.Body.Close() })
		pool.Must(io.CopyN(io.Discard, response.Body, 1)).Or(b)
	}
}

// BenchmarkStdout has each job print a line of its own, so that the pool cannot store one for all.
func BenchmarkStdout(b *testing.B) {
	p := pool.Serve(b)
	parts := withHost(b, p, home)
	none := &side{name: "none", parts: parts, run: trueJobs(p.Admin)}
	kept := &side{name: "kept", parts: parts}
	var clusters []events.ClusterID
	kept.run = func(b *testing.B, jobs int) time.Duration {
		id, took := runCluster(b, p.Admin, api.JobSpec{Executable: "/bin/echo", Arguments: []string{"$(Cluster).$(Process)"}, Count: jobs})
		clusters = append(clusters, id)
		return took
	}
	jobs := jobsOr(1500)
	// It tells the cost of keeping from that of echo, which is slower to start than true.
	silent := &side{name: "silent", parts: parts, run: func(b *testing.B, jobs int) time.Duration {
		_, took := runCluster(b, p.Admin, api.JobSpec{Executable: "/bin/echo", Arguments: []string{"-n"}, Count: jobs})
		return took
	}}
	inTurns(b, jobs, none, kept, silent)
	// Reading costs the server CPU, so it comes after the rounds.
	for _, cluster := range clusters {
		for proc := 0; proc < jobs; proc += 7 {
			id := events.JobID{Cluster: cluster, Proc: proc}
			if printed := p.Stdout(id); printed != id.String()+"\n" {
				b.Fatalf("job %s printed %q", id, printed)
			}
		}
	}
	none.report("short jobs that print nothing")
	kept.report("  with a line of stdout that the pool keeps")
	kept.judgeAgainst(none, "  to the rate with none", 90)
	if ratios := kept.ratios(silent); len(ratios) > 0 {
		note("  to that of the same program when it prints nothing", "%.0f%%", 100*middle(ratios))
	}
}

func BenchmarkThreeServers(b *testing.B) {
	single := pool.Serve(b)
	one := &side{name: "one", parts: withHost(b, single, home), run: trueJobs(single.Admin)}
	triple, servers := pool.ServeThree(b)
	three := &side{name: "three", parts: withHost(b, triple, home), run: trueJobs(triple.Admin)}
	three.parts = append(three.parts, processes("other-servers", servers[1].PID(), servers[2].PID()))
	inTurns(b, jobsOr(1500), one, three)
	one.report("short jobs on one server")
	three.report("  on three")
	three.judgeAgainst(one, "  to the rate on one", 90)
}

// withHost adds a host of 16 slots in a filesystem domain, and returns the parts of the pool.
func withHost(b *testing.B, p *pool.Pool, domain string) []part {
	b.Helper()
	host := p.Agent("node", "--cpus", fmt.Sprint(slots), "--memory", "16384", pool.Config(b, "FILESYSTEM_DOMAIN = "+domain))
	return []part{processes("server", p.Server.PID()), processes("agent", host.PID()), processes("supervisor", supervisorOf(b, host.PID()))}
}
