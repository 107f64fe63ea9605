package cluster

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/sdk"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	l := startLoad(t, fleet.Options{Disk: "48m"})
	l.recoverFrom(l.fill(l.Servers[0]))
	l.finish()
}

func TestOneFullDiskDoesNotStopThreeServers(t *testing.T) {
	t.Parallel()
	l := startLoad(t, fleet.Options{Servers: 3, Disk: "48m"})
	leader := l.Leader()
	first := l.fill(leader)
	l.t.Logf("filled the leader's disk: a new job started after %.1f s", l.awaitProgress(time.Now()).Seconds())
	l.recoverFrom(first, l.fillToReserve(l.Others(leader)[0]))
	l.AwaitReady(l.Servers...)
	// A controller on the one disk with room must refuse too, or the second fills and no majority is left.
	followers := l.Others(l.Leader())
	l.recoverFrom(l.fill(followers[0]), l.fillToReserve(followers[1]))
	l.AwaitReady(l.Servers...)
	l.fillTwo(l.Leader())
	l.finish()
}

// fill leaves no room on a server's disk, and returns the file that takes it.
func (l *load) fill(server *fleet.Host) string {
	l.t.Helper()
	filler := server.Proc("root" + fleet.Data + "/filler")
	if os.WriteFile(filler, make([]byte, diskMegabytes()<<20), 0o600) == nil {
		l.t.Fatal("the disk did not fill")
	}
	return filler
}

// fillToReserve leaves less room than submissions need, as a growing log does.
func (l *load) fillToReserve(server *fleet.Host) string {
	l.t.Helper()
	const left = 4 << 20
	data := server.Proc("root" + fleet.Data)
	var disk syscall.Statfs_t
	if err := syscall.Statfs(data, &disk); err != nil {
		l.t.Fatal(err)
	}
	filler := data + "/filler"
	if err := os.WriteFile(filler, make([]byte, int64(disk.Bavail)*disk.Bsize-left), 0o600); err != nil {
		l.t.Fatal(err)
	}
	return filler
}

// recoverFrom checks a pool that has no room, and then makes some.
func (l *load) recoverFrom(fillers ...string) {
	t := l.t
	t.Helper()
	var err error
	pool.Eventually(t, "a submission to be refused", func() bool {
		if _, err = l.submit(l.Context(), witnessedJob("", 0)); err != nil {
			t.Log(err)
		}
		// Without a majority, a server cannot even check the token.
		return errors.Is(err, sdk.ErrFull) || errors.Is(err, sdk.ErrUnavailable) && strings.Contains(err.Error(), "is full")
	})
	if !strings.Contains(err.Error(), "is full") {
		t.Errorf("the refusal does not name the cause: %v", err)
	}
	l.awaitLongJobs()
	job, err := l.Admin.Job(l.Context(), l.long[l.Agents[0]])
	if noMajority := len(fillers) > 1 && errors.Is(err, sdk.ErrUnavailable); !noMajority && job.State != "running" {
		t.Errorf("on a full disk, a running job shows as %q: %v", job.State, err)
	}
	l.makeRoom(fillers...)
	t.Logf("made room: a new job started after %.1f s", l.awaitProgress(time.Now()).Seconds())
}

func (l *load) makeRoom(fillers ...string) {
	l.t.Helper()
	for _, filler := range fillers {
		if err := os.Remove(filler); err != nil {
			l.t.Fatal(err)
		}
	}
}
