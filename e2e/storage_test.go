package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// smallDisk is a tmpfs that a test can fill.
type smallDisk struct {
	t   *testing.T
	dir string
}

func newSmallDisk(t *testing.T) smallDisk {
	t.Helper()
	dir := pool.Dir(t)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m"); err != nil {
		need.Missing(t, "the right to mount a tmpfs")
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return smallDisk{t, dir}
}

// leave makes so many bytes free.
func (d smallDisk) leave(free int64) {
	d.t.Helper()
	filler := pool.Must(os.OpenFile(filepath.Join(d.dir, "filler"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)).Or(d.t)
	defer filler.Close()
	if _, err := filler.Write(make([]byte, 32<<20)); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk: %v", err)
	}
	if err := filler.Truncate(pool.Must(filler.Stat()).Or(d.t).Size() - free); err != nil {
		d.t.Fatal(err)
	}
}

// serveOn moves a new server's data to a disk.
func serveOn(t *testing.T, disk smallDisk) *pool.Pool {
	t.Helper()
	p := pool.Serve(t)
	p.Server.Stop(t)
	moved := filepath.Join(disk.dir, "data")
	if err := errors.Join(exec.CommandContext(t.Context(), "mv", p.Data, moved).Run(), os.Symlink(moved, p.Data)); err != nil {
		t.Fatal(err)
	}
	p.Restart()
	return p
}

func TestAFullDiskKeepsItsLastBytesForStoppingJobs(t *testing.T) {
	t.Parallel()
	disk, gate := newSmallDisk(t), pool.NewGate(t)
	p := serveOn(t, disk)
	p.Agent("a", "--cpus", "2")
	ending, removed := p.Submit(pool.Shell(gate.Wait())), p.Submit(pool.Shell("sleep 600"))
	p.AwaitState(ending, events.Running)
	p.AwaitState(removed, events.Running)
	waiting, held := p.Submit(pool.Shell("true")), p.Submit(pool.Shell("true"))
	isFull := func(args ...string) bool {
		out := p.Run(args...)
		return out.Code != 0 && strings.Contains(out.Stderr, "the pool's log is full")
	}

	disk.leave(200 << 10)
	pool.Eventually(t, "the controller to notice", func() bool {
		return strings.Contains(p.Server.Output(), "no job starts until it has room")
	})
	p.MustRun("hold", held.String())
	p.MustRun("rm", removed.String())
	gate.Open()
	p.AwaitState(removed, events.Removed)
	p.AwaitState(ending, events.Completed)
	if why := p.MustRun("why", waiting.String()); !strings.Contains(why, "is full") || p.Job(waiting).Attempts > 0 {
		t.Errorf("a job may start in the last bytes, or does not say why not: %s", why)
	}
	if !isFull("release", held.String()) {
		t.Error("a release is not refused for want of room")
	}

	disk.leave(0)
	if !isFull("rm", held.String()) {
		t.Error("a disk without a byte is not called full")
	}
	disk.leave(200 << 10)
	pool.Eventually(t, "rm to work again", func() bool { return p.Run("rm", held.String()).Code == 0 })
	disk.leave(16 << 20)
	p.AwaitState(waiting, events.Completed)
	p.Verify()
}

func TestTheRemedyForADamagedLogWorks(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	submit := func(name string) events.JobID { return p.Submit(api.JobSpec{Executable: "/bin/" + name, Hold: true}) }
	kept, lost := submit("before"), submit("spoiled")
	submit("after")
	p.Server.Kill(t)
	block := filepath.Join(p.Data, "nats/jetstream/$G/streams/ROOST_LOG/msgs/1.blk")
	text := strings.Replace(string(pool.Must(os.ReadFile(block)).Or(t)), "spoiled", "spoilee", 1)
	pool.WriteFile(t, filepath.Dir(block), "1.blk", text)

	refusing := pool.Spawn(t, nil, "server", "--data", p.Data, "--listen", "127.0.0.1:0")
	if said := fmt.Sprint(refusing.Wait(t), refusing.Output()); !strings.HasPrefix(said, "1") || !strings.Contains(said, block) || !strings.Contains(said, "roost salvage") {
		t.Fatalf("the server ended with %s", said)
	}
	if said := p.MustRun("salvage", "--data", p.Data); !strings.Contains(said, "at least 2 commits") {
		t.Errorf("the salvage said %s", said)
	}
	p.Restart()
	if _, err := p.Admin.Job(p.Context(), lost); !errors.Is(err, sdk.ErrNotFound) || p.Job(kept).State != events.Held {
		t.Errorf("the job after the damage gives %v, and that before it is %s", err, p.Job(kept).State)
	}
	p.Verify()
}
