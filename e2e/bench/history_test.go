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
	p, jobs := pool.Serve(b), jobsOr(15_000)
	withHost(b, p, home)
	usedAfter := func(jobs int) map[string]int64 {
		id, _ := runCluster(b, p.Admin, api.JobSpec{Executable: "/bin/true", Count: jobs})
		// The answer waits until the history has the job.
		p.Job(events.JobID{Cluster: id, Proc: jobs - 1})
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
	judge("the server's disk for each finished short job", total <= 700, "at most 700 bytes", "%.0f bytes: %s", total, strings.Join(parts, ", "))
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
