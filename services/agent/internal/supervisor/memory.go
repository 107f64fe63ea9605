package supervisor

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// kills follows the machine's count of processes killed for memory. Without cgroups, it is the only witness.
type kills struct {
	count int64
	// read is when the count was, and rose when it was last seen to grow.
	read, rose Instant
}

// look reads the count, unless that is younger than the age given.
func (k *kills) look(age time.Duration) {
	now := Now()
	if k.read != 0 && now < k.read.Add(age) {
		return
	}
	count := number(readText("/proc/vmstat"), "oom_kill ")
	if k.read != 0 && count > k.count {
		k.rose = now
	}
	k.count, k.read = count, now
}

// starved says whether a member's end was the kernel's doing, for want of memory. It returns Finished if not.
func (s *server) starved(f *family, status unix.WaitStatus) Fate {
	// A shell exits so when its child is killed, and a victim may take seconds to die.
	const childKilled, dyingTime = 128 + int(unix.SIGKILL), 5 * time.Second
	if f.cgroup != nil && s.cgroups.Memory {
		if status == 0 && !f.lingers {
			return Finished // The cgroup is asked once it is empty.
		}
		fate, _ := s.cgroups.starved(f.cgroup)
		return fate
	}
	if status.Signal() != unix.SIGKILL && status.ExitStatus() != childKilled {
		return Finished
	}
	switch s.kills.look(0); {
	case s.kills.rose <= f.born || Now() > s.kills.rose.Add(dyingTime):
		return Finished
	case f.overLimit(f.usage.PeakMemory):
		return OverMemory
	}
	return HostShortage
}

func (f *family) overLimit(memory events.Megabytes) bool {
	return f.launch.Limits.Memory > 0 && memory > f.launch.Limits.Memory
}
