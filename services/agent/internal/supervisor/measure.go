package supervisor

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// A young family's memory is measured often, and an old one's less so.
const (
	minMeasureInterval = 100 * time.Millisecond
	maxMeasureInterval = time.Second
)

// measurement is what a family's members were seen to use, on top of what it had been charged.
type measurement struct {
	family        *family
	charged, live events.Usage
}

// measure reads /proc outside the loop, since a process that waits on a dead filesystem can keep its readers waiting too.
func (s *server) measure(f *family) {
	if f == nil || f.dying {
		return
	}
	// Until its exec, a child shows the supervisor's memory.
	members := slices.DeleteFunc(s.members(f), func(pid int) bool {
		c := s.children[pid]
		if c == nil || c.plan == nil {
			return false
		}
		c.running = c.running || !beforeExec(pid)
		return !c.running
	})
	first := s.children[f.first]
	f.blocked = first != nil && !first.running
	m := measurement{family: f, charged: f.usage}
	go func() {
		m.live = timeOf(members)
		m.live.PeakMemory = memoryOf(members, m.charged.PeakMemory)
		s.measured <- m
	}()
}

// takeMeasurement reports the family's usage, and enforces its memory limit where no cgroup does.
func (s *server) takeMeasurement(m measurement) {
	f := m.family
	if f.dying {
		return
	}
	f.usage.PeakMemory = max(f.usage.PeakMemory, m.live.PeakMemory)
	// It gives way to what matters, and to the time of a member that has ended since.
	if len(s.backlog) < maxBacklog && m.charged.UserCPU == f.usage.UserCPU && m.charged.SystemCPU == f.usage.SystemCPU {
		s.tell(notice{Family: f.id, Usage: f.usage.Plus(m.live), Blocked: f.blocked})
	}
	if f.overLimit(m.live.PeakMemory) && (f.cgroup == nil || !s.cgroups.Memory) {
		s.kill(f, OverMemory)
		return
	}
	f.gauge.Reset(min(max(time.Duration(Now()-f.born)/8, minMeasureInterval), maxMeasureInterval))
}
