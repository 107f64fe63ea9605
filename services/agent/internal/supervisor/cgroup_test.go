package supervisor

import (
	"path/filepath"
	"testing"
)

// A plain directory stands for a cgroup with controllers, which few test machines delegate.
func TestCgroupLimitsAndReuse(t *testing.T) {
	p := &cgroupPool{cgroupRoot: cgroupRoot{Dir: t.TempDir(), CPU: true, Memory: true}}
	want := func(group *cgroup, files map[string]string) {
		t.Helper()
		for name, text := range files {
			if got := readText(filepath.Join(group.dir, name)); got != text {
				t.Errorf("%s is %q, want %q", name, got, text)
			}
		}
	}
	first := p.get(Limits{CPUs: 4, Memory: 512}, "", nil)
	want(first, map[string]string{"cpu.weight": "400", "memory.max": "512M", "memory.swap.max": "0", "memory.oom.group": "1"})

	p.put(first)
	if again := p.get(Limits{}, "", nil); again != first {
		t.Fatal("an empty cgroup is not used again")
	}
	want(first, map[string]string{"cpu.weight": "100", "memory.max": "max", "memory.swap.max": "max"})

	set(first.dir, "memory.current", "50000000\n")
	p.put(first)
	second := p.get(Limits{CPUs: 200, Memory: 1}, "", nil)
	if want(second, map[string]string{"cpu.weight": "10000"}); second == first {
		t.Error("a job gets a cgroup that is still charged")
	}
	set(second.dir, "memory.events", "max 9\noom 1\noom_kill 2\noom_group_kill 1\n")
	if p.put(second) != OverMemory || len(p.idle) > 0 {
		t.Error("a kill for the limit is missed, or its cgroup is kept")
	}
	third := p.get(Limits{Memory: 1}, "", nil)
	set(third.dir, "memory.events", "max 3\noom 0\noom_kill 1\n")
	if p.put(third) != HostShortage || len(p.idle) > 0 {
		t.Error("the host's shortage is missed, or its cgroup is kept")
	}
}
