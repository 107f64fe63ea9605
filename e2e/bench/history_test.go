package bench

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// diskUsed returns the bytes that the disk has allotted to each entry of a directory.
func diskUsed(b *testing.B, dir string) map[string]int64 {
	b.Helper()
	used := map[string]int64{}
	pool.Must(0, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		info := pool.Must(pool.Must(entry, err).Or(b).Info()).Or(b)
		top, _, _ := strings.Cut(path, "/")
		used[top] += 512 * info.Sys().(*syscall.Stat_t).Blocks
		return nil
	})).Or(b)
	return used
}

// BenchmarkDisk runs real jobs, whose commits are smaller than those of simulated ones, and enough of
// them for a snapshot. It measures a stopped server, whose write-ahead files of fixed size are gone.
func BenchmarkDisk(b *testing.B) {
	b.Run("cluster", func(b *testing.B) {
		judgeDisk(b, "the server's disk for each finished short job", jobsOr(15_000), func(p *pool.Pool, jobs int) events.JobID {
			id, _ := runCluster(b, p.Admin, api.JobSpec{Executable: "/bin/true", Count: jobs})
			return events.JobID{Cluster: id, Proc: jobs - 1}
		})
	})
	b.Run("singly", func(b *testing.B) {
		judgeDisk(b, "  submitted one by one, by 64 clients that wait for each", jobsOr(5000), func(p *pool.Pool, jobs int) events.JobID {
			spec := api.JobSpec{Executable: "/bin/true", Count: 1}
			concurrently(jobs-1, func(int) { runCluster(b, p.Admin, spec) })
			id, _ := runCluster(b, p.Admin, spec)
			return events.JobID{Cluster: id}
		})
	})
}

// judgeDisk judges by how much the data directory grows for each of the jobs that run has run. That returns the last.
func judgeDisk(b *testing.B, what string, jobs int, run func(*pool.Pool, int) events.JobID) {
	b.Helper()
	p := pool.Serve(b)
	withHost(b, p, home)
	usedAfter := func(jobs int) map[string]int64 {
		// The answer waits until the history has the job.
		p.Job(run(p, jobs))
		p.Server.Stop(b)
		defer p.Restart()
		return diskUsed(b, p.Data)
	}
	before, after := usedAfter(slots), usedAfter(jobs)
	var total float64
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		each := float64(after[name]-before[name]) / float64(jobs)
		if total += each; each >= 1 {
			parts = append(parts, fmt.Sprintf("%s %.0f", name, each))
		}
	}
	judge(what, total <= 700, "at most 700 bytes", "%.0f bytes: %s", total, strings.Join(parts, ", "))
}

// BenchmarkHistory looks for the few oldest of many finished jobs, newest first as "roost history" does.
func BenchmarkHistory(b *testing.B) {
	const few, perCluster = 10, 1000
	p, jobs := pool.Serve(b), jobsOr(200_000)
	host, failing := p.Agent("node", "--cpus", fmt.Sprint(few)), pool.Shell("exit 3")
	failing.Count = few
	failed := p.Submit(failing)
	p.AwaitCluster(failed.Cluster)
	host.Stop(b)
	removed := p.Submit(api.JobSpec{Executable: "/bin/true", Count: few, Hold: true})
	pool.Must(p.Admin.Remove(p.Context(), removed.Cluster.Target(), "")).Or(b)
	// Times are in seconds, and the other jobs must end in a later one.
	later := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(later))

	stop := simulate(b, p, 8, 256)
	var clusters []events.ClusterID
	for n := range jobs / perCluster {
		owner := events.UserName(fmt.Sprint("user", n%20))
		clusters = append(clusters, p.Submit(api.JobSpec{Executable: "/bin/true", Count: perCluster, Owner: owner}).Cluster)
	}
	for _, id := range clusters {
		finish(b, p.Admin, id, perCluster)
	}
	stop()

	search := func(constraint string, want int) time.Duration {
		filter := sdk.JobFilter{States: []events.JobState{events.Completed, events.Removed}, Constraint: events.Expression(constraint), NewestFirst: true}
		before := cpuTime(b, p.Server.PID())
		if found := pool.Must(sdk.Collect(p.Admin.Jobs(b.Context(), filter))).Or(b); len(found) != want {
			b.Fatalf("%s found %d jobs, want %d", constraint, len(found), want)
		}
		return cpuTime(b, p.Server.PID()) - before
	}
	// This waits until the history has all the jobs.
	search("ClusterId == 0", 0)
	note(fmt.Sprintf("history of %d finished jobs, in the server's CPU", jobs), "")
	for _, filter := range []struct {
		on, constraint string
		want           int
	}{
		{"owner", fmt.Sprintf("Owner == %q", p.Job(failed).Owner), 2 * few},
		{"cluster", fmt.Sprint("ClusterId == ", failed.Cluster), few},
		{"state", "JobStatus == 3", few},
		{"exit code", "ExitCode != 0", few},
		{"time", fmt.Sprint("JobStatus == 4 && CompletionDate < ", later.Unix()), few},
	} {
		used := median(3, func() time.Duration { return search(filter.constraint, filter.want) })
		judge("  by "+filter.on, used <= time.Second, "at most 1 s", "%s", ms(used))
	}
	note("  by another attribute", "%s", ms(search(`regexp("sh$", Cmd)`, few)))
}
