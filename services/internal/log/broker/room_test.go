package broker

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const smallDiskSize = 16 << 20

func smallDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	mountSmallDisk(t, dir)
	return dir
}

func mountSmallDisk(t *testing.T, dir string) {
	t.Helper()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=16m"); err != nil {
		need.Missing(t, "the right to mount a tmpfs")
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

// fill leaves so many bytes free on a disk, until empty is called.
func fill(t *testing.T, dir string, leave int64) (empty func()) {
	t.Helper()
	file := filepath.Join(dir, "filler")
	if err := os.WriteFile(file, make([]byte, smallDiskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	check(t, os.Truncate(file, must(os.Stat(file))(t).Size()-leave))
	// A child that another test has forked may still have the file open.
	return func() { check(t, errors.Join(os.Truncate(file, 0), os.Remove(file))) }
}

func wantFull[T any](_ T, err error) func(*testing.T) {
	return func(t *testing.T) {
		t.Helper()
		if !errors.Is(err, store.ErrFull) {
			t.Fatalf("got %v, want ErrFull", err)
		}
	}
}

func TestAFillingDiskRefusesNewWorkFirst(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), smallDisk(t)
	b, _ := start(t, Config{DataDir: dir})
	j := must(b.Journal(ctx))(t)
	w := must(j.NewWriter(ctx, journal.Position{}))(t)
	wantFull(j.Files().Put(ctx, jetstream.ObjectMeta{Name: "large"}, bytes.NewReader(make([]byte, smallDiskSize))))(t)
	must(j.Files().Put(ctx, jetstream.ObjectMeta{Name: "fits"}, bytes.NewReader(make([]byte, smallDiskSize/4))))(t)

	empty := fill(t, dir, 1<<20)
	wantFull(w.Append(ctx, after(journal.Position{}, &events.JobSubmitted{JobRange: events.JobRange{Job: events.JobID{Cluster: 1}}})))(t)
	at := must(w.Append(ctx, after(journal.Position{}, note(1))))(t)
	wantFull(w.Append(ctx, after(at, note(1<<20))))(t)
	at = must(w.Append(ctx, after(at, note(900<<10))))(t)
	empty()
	if want, got := must(w.Append(ctx, after(at, note(600<<10))))(t), end(t, j); got != want {
		t.Errorf("the log ends at %+v, want %+v", got, want)
	}
}

func TestADiskThatFillsBetweenTheCheckAndTheWrite(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), smallDisk(t)
	b, _ := start(t, Config{DataDir: dir})
	at := appendNote(t, must(b.Journal(ctx))(t))
	var empty func()
	j := must(store.Open(ctx, b.Conn(), store.Options{Room: func(size int) store.Room {
		room := b.node.room(size)
		if empty == nil {
			empty = fill(t, dir, 0)
		}
		return room
	}}))(t)
	w := must(j.NewWriter(ctx, at))(t)
	if _, err := w.Append(ctx, after(at, note(50_000))); err == nil || !b.node.healing.Load() {
		t.Fatalf("the write should fail in NATS, but got %v", err)
	}
	wantFull(w.Append(ctx, after(at, note(1))))(t)
	if shown := firstFollowed(t, j, at); shown != nil {
		t.Errorf("a follower saw the failed commit %+v", shown.End)
	}
	if got := end(t, j); got != at {
		t.Errorf("the log ends at %+v, want %+v", got, at)
	}
	empty()
	eventually(t, "an append succeeds", func() bool {
		_, err := w.Append(ctx, after(at, note(1)))
		return err == nil
	})
	if got := end(t, j); got.Seq != 2 {
		t.Errorf("the log ends at %+v", got)
	}
	must(j.Campaign(ctx, "controller", "a"))(t).Resign()
}

// firstFollowed returns the commit after a position, if a follower is soon given one.
func firstFollowed(t *testing.T, j *store.Store, at journal.Position) (first *journal.Commit) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := j.Follow(ctx, at, func(c *journal.Commit) error { first = c; return nil }); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("following: %v", err)
	}
	return first
}

func TestAServerStartsOnAFullDisk(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), Config{DataDir: smallDisk(t)}
	b, _ := start(t, cfg)
	at := appendNote(t, must(b.Journal(ctx))(t))
	empty := fill(t, cfg.DataDir, 0)
	b.Close()
	b, _ = start(t, cfg)
	j := must(b.Journal(ctx))(t)
	w := must(j.NewWriter(ctx, at))(t)
	wantFull(w.Append(ctx, after(at, note(1))))(t)
	empty()
	eventually(t, "an append succeeds", func() bool {
		_, err := w.Append(ctx, after(at, note(1)))
		return err == nil
	})
}

func TestOneFullDiskDoesNotStopACluster(t *testing.T) {
	t.Parallel()
	ctx, configs := t.Context(), clusterConfigs(t)
	var brokers []*Broker
	for i := range configs {
		configs[i].DataDir = smallDisk(t)
		b, _ := start(t, configs[i])
		brokers = append(brokers, b)
	}
	j := must(brokers[0].Journal(ctx))(t)
	at := appendNote(t, j)
	w := must(j.NewWriter(ctx, at))(t)
	empty := fill(t, configs[0].DataDir, 0)
	at = must(w.Append(ctx, after(at, note(50_000))))(t)
	eventually(t, "the full node fails", brokers[0].node.healing.Load)
	// Every server must know that a second disk is nearly full, the one with room too.
	fill(t, configs[1].DataDir, 800_000)
	for _, b := range brokers {
		eventually(t, "the pool has only room to stop", func() bool { return b.node.room(0) == store.RoomToStop })
	}
	wantFull(w.Append(ctx, after(at, note(500_000))))(t)

	empty()
	eventually(t, "it has restarted", func() bool { return !brokers[0].node.healing.Load() })
	brokers[1].Close()
	if want, got := appendNote(t, j), at.Seq+1; got != want.Seq {
		t.Errorf("the log ends at %+v, want %d", want, got)
	}
}

// startWithSmallStreams starts three nodes. The first has its streams on the disk, which can be full
// while its Raft logs still take entries. The second is sound.
func startWithSmallStreams(t *testing.T, configs []Config) (sick, sound *Broker, log *transcript, disk string) {
	t.Helper()
	disk = filepath.Join(configs[0].DataDir, "nats/jetstream/$G/streams")
	check(t, os.MkdirAll(disk, 0o700))
	mountSmallDisk(t, disk)
	sick, log = start(t, configs[0])
	sound, _ = start(t, configs[1])
	start(t, configs[2])
	must(must(sound.Journal(t.Context()))(t).Files().Put(t.Context(), jetstream.ObjectMeta{Name: "first"}, strings.NewReader("text")))(t)
	return sick, sound, log, disk
}

func TestAFailedWriteInABurstCostsNoRaftLog(t *testing.T) {
	t.Parallel()
	sick, sound, log, disk := startWithSmallStreams(t, clusterConfigs(t))
	eventually(t, "it has caught up", func() bool { return sick.CaughtUp() == nil })
	empty := fill(t, disk, 0)
	eventually(t, "a write fails", func() bool {
		// An entry of several messages is given up at the first, so that the next entry does not follow on.
		for range 500 {
			check(t, sound.conn.Publish("$O.roost-files.C.burst", make([]byte, 5000)))
		}
		check(t, sound.conn.Flush())
		return strings.Contains(log.String(), "could not write")
	})
	empty()
	eventually(t, "it has restarted", func() bool { return strings.Contains(log.String(), "has restarted") && !sick.node.healing.Load() })
	if strings.Contains(log.String(), "is damaged") {
		t.Error("it lost its copy")
	}
}

func TestAServerWhoseNATSDoesNotStopAfterAFailedWriteEnds(t *testing.T) {
	t.Parallel()
	const variable = "ROOST_TEST_STUCK_DATA"
	if dir := os.Getenv(variable); dir != "" {
		b, _ := start(t, Config{DataDir: dir})
		b.node.stopPatience = time.Millisecond
		b.node.marker.mu.Lock() // as a call into NATS that never returns does
		offer(b.node.failed, struct{}{})
		eventually(t, "the process ends", func() bool { return false })
	}
	cfg := Config{DataDir: t.TempDir()}
	b, _ := start(t, cfg)
	at := appendNote(t, must(b.Journal(t.Context()))(t))
	b.Close()
	stuck := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	stuck.Env = append(os.Environ(), variable+"="+cfg.DataDir)
	if out, err := stuck.CombinedOutput(); err == nil || !bytes.Contains(out, []byte("has not stopped")) || !bytes.Contains(out, []byte("(*node).shutDown")) {
		t.Fatalf("it ended with %v, and should have said why and where:\n%s", err, out)
	}
	if b, _ = start(t, cfg); end(t, must(b.Journal(t.Context()))(t)) != at {
		t.Error("the log has changed")
	}
}

func TestNATSCompactsNoRaftLogAsItStopsAfterAFailedWrite(t *testing.T) {
	t.Parallel()
	ctx, configs := t.Context(), clusterConfigs(t)
	sick, sound, log, disk := startWithSmallStreams(t, configs)
	j := must(sound.Journal(ctx))(t)
	note := func() {
		at := appendNote(t, j)
		eventually(t, "both have the note", func() bool {
			has := func(s server.StreamDetail) bool { return s.Name == store.LogStream && s.State.LastSeq == at.Message }
			return slices.ContainsFunc(streams(sick.node.server.Load()), has) && slices.ContainsFunc(streams(sound.node.server.Load()), has)
		})
	}
	group := must(must(jetstream.New(sound.conn))(t).Stream(ctx, store.LogStream))(t).CachedInfo().Cluster.RaftGroup
	snapshots := func(node int) []string {
		return must(filepath.Glob(filepath.Join(configs[node].DataDir, "nats/jetstream/$SYS/_js_", group, "snapshots/*")))(t)
	}
	// A new group may take a snapshot of its own accord.
	for range 5 {
		note()
	}
	eventually(t, "it has caught up", func() bool { return sick.CaughtUp() == nil })
	sickHad, soundHad := snapshots(0), snapshots(1)
	note()
	defer fill(t, disk, 0)()
	eventually(t, "a write fails", func() bool {
		check(t, sound.conn.Publish("$O.roost-files.C.more", make([]byte, 5000)))
		return strings.Contains(log.String(), "could not write")
	})
	sick.Close()
	sound.Close()
	if got := snapshots(0); !slices.Equal(got, sickHad) {
		t.Errorf("it had the snapshots %q, and now %q", sickHad, got)
	}
	if slices.Equal(snapshots(1), soundHad) {
		t.Error("nor did the sound node take a snapshot")
	}
}
