package live

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func cpuAt(clock, cpu events.Seconds) *hostapi.Figures {
	return &hostapi.Figures{Clock: clock, Runs: []hostapi.RunUsage{{Run: 9}, {Run: 7, Usage: events.Usage{UserCPU: cpu}}}}
}

func TestFiguresCountOnlyWhileTheyAreRecent(t *testing.T) {
	b, now := NewBoard(), time.Unix(1e9, 0)
	b.now = func() time.Time { return now }
	expect := func(what string, want events.Seconds, wantOK bool) {
		t.Helper()
		if usage, _, ok := b.Usage("a", 7); ok != wantOK || ok && usage.UserCPU != want {
			t.Errorf("%s: got %v, %t; want %v, %t", what, usage.UserCPU, ok, want, wantOK)
		}
	}
	expect("before any", 0, false)
	b.Post("a", "s", cpuAt(100, 1))
	expect("the first", 1, true)
	b.Post("b", "s", cpuAt(200, 8))
	b.Post("a", "s", cpuAt(98, 0))
	expect("after another host's, and one that was overtaken", 1, true)

	now = now.Add(time.Minute)
	expect("after a minute's silence", 0, false)
	b.Post("a", "s", cpuAt(102, 2))
	expect("one that was a minute on its way", 0, false)
	b.Post("a", "s", cpuAt(160, 3))
	expect("the next", 3, true)
	b.Post("a", "rebooted", cpuAt(5, 4))
	expect("on a new clock", 4, true)

	for clock := events.Seconds(5); clock < 1e6; clock += 9.99 {
		now = now.Add(10 * time.Second)
		b.Post("a", "rebooted", cpuAt(clock, 5))
	}
	expect("after days on a slow clock", 5, true)
}

func TestServersShareFigures(t *testing.T) {
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	defer broker.Shutdown()
	var sharing sync.WaitGroup
	defer sharing.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	here, there := NewBoard(), NewBoard()
	for _, b := range []*Board{here, there} {
		conn, err := nats.Connect("", nats.InProcessServer(broker))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		sharing.Go(func() { _ = b.Share(ctx, conn) })
	}
	// Together they are far more than one message holds.
	const hosts, runs = 40, 500
	for clock, known := events.Seconds(1), 0; known < hosts; clock++ {
		if known = 0; ctx.Err() != nil {
			t.Fatal("the other server never had every host's figures")
		}
		for h := range hosts {
			name, figures := events.HostName(fmt.Sprint("h", h)), &hostapi.Figures{Clock: clock}
			for run := range runs {
				figures.Runs = append(figures.Runs, hostapi.RunUsage{Run: hostapi.RunID(run), Usage: events.Usage{UserCPU: 1234.567, PeakMemory: 4096, PeakDisk: 1 << 30}})
			}
			here.Post(name, "s", figures)
			if usage, _, ok := there.Usage(name, runs-1); ok && usage.PeakMemory == 4096 {
				known++
			}
		}
		time.Sleep(shareEvery)
	}
}
