package agent

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// loadEvery is the least time between the figures of a host on which nothing runs for long.
	loadEvery = 25 * time.Second
	// walkPatience is how long a poll waits for the sizes of scratch directories.
	walkPatience = 20 * time.Millisecond
	// walkRest is how many times as long as it took a walk of a scratch directory is not repeated.
	walkRest = 20
)

// meter gathers the figures that go with polls. The polling goroutine owns it.
type meter struct {
	looked, posted supervisor.Instant
}

// reading is what the meter keeps of one run.
type reading struct {
	// user and system only grow, though a process that has just ended is counted nowhere for a moment.
	user, system events.Seconds
	// disk is the peak, and nextWalk when to look again. A walk's goroutine writes them.
	disk, nextWalk atomic.Int64
}

// figures returns those that are due, or nil, and the longest that a poll may then wait.
func (s *session) figures() (*hostapi.Figures, time.Duration) {
	m, now := &s.meter, supervisor.Now()
	s.mu.Lock()
	every := s.figuresEvery
	busy, due := len(s.runs) > 0, every > 0 && now >= m.looked.Add(every)
	var jobs map[*run]job
	var blocked []hostapi.Blocked
	if due && busy {
		jobs = make(map[*run]job, len(s.runs))
		for _, r := range s.runs {
			path := r.wait.Blocked()
			if r.job != nil {
				jobs[r], path = r.job, r.job.BlockedOn()
			}
			if path != "" {
				blocked = append(blocked, hostapi.Blocked{Run: r.id, Path: path[:min(len(path), unix.PathMax)]})
			}
		}
	}
	s.mu.Unlock()
	var figures *hostapi.Figures
	if due {
		m.looked = now
		figures = s.measure(jobs, blocked)
	}
	if !busy || every == 0 {
		return figures, longestPoll
	}
	return figures, time.Duration(m.looked.Add(every) - now)
}

func (s *session) measure(jobs map[*run]job, blocked []hostapi.Blocked) *hostapi.Figures {
	walkScratch(jobs)
	now := supervisor.Now()
	figures := &hostapi.Figures{Clock: inSeconds(time.Duration(now)), Blocked: blocked}
	var cpu events.Seconds
	for r, j := range jobs {
		at := j.Measured()
		if at == 0 {
			continue
		}
		usage, kept := j.Usage(), &r.reading
		cpu -= kept.user + kept.system
		kept.user, kept.system = max(kept.user, inSeconds(usage.UserCPU.Duration())), max(kept.system, inSeconds(usage.SystemCPU.Duration()))
		cpu += kept.user + kept.system
		usage.UserCPU, usage.SystemCPU, usage.PeakDisk = kept.user, kept.system, events.Kilobytes(kept.disk.Load())
		figures.Runs = append(figures.Runs, hostapi.RunUsage{Run: r.id, Age: inSeconds(time.Duration(max(now-at, 0))), Usage: usage})
	}
	since := time.Duration(now - s.meter.posted)
	if len(figures.Runs)+len(blocked) == 0 && since < loadEvery {
		return nil
	}
	s.meter.posted = now
	slices.SortFunc(figures.Runs, func(a, b hostapi.RunUsage) int { return cmp.Compare(a.Run, b.Run) })
	activity := s.gauges.Read()
	figures.Load = hostapi.Load{
		Total: activity.Load, Jobs: min(float64(cpu)/since.Seconds(), activity.Load),
		KeyboardIdle: inSeconds(activity.Keyboard), ConsoleIdle: inSeconds(activity.Console),
	}
	return figures
}

// inSeconds rounds to what keeps the figures short on the wire.
func inSeconds(d time.Duration) events.Seconds { return events.Seconds(d.Milliseconds()) / 1000 }

// walkScratch sizes scratch directories. One that is large, or hangs, delays only its own figure.
func walkScratch(jobs map[*run]job) {
	var walks sync.WaitGroup
	began, walking := supervisor.Now(), false
	for r, j := range jobs {
		kept := &r.reading
		if j.Measured() == 0 || int64(began) < kept.nextWalk.Load() {
			continue
		}
		walking = true
		kept.nextWalk.Store(math.MaxInt64)
		walks.Go(func() {
			kept.disk.Store(max(kept.disk.Load(), int64(j.DiskUsage()), 1))
			now := supervisor.Now()
			kept.nextWalk.Store(int64(now + walkRest*(now-began)))
		})
	}
	if !walking {
		return
	}
	done := make(chan struct{})
	go func() {
		walks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(walkPatience):
	}
}
