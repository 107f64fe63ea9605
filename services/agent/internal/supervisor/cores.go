package supervisor

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cpu is one hardware thread.
type cpu struct {
	id int
	// core is the same for the threads of one core, and node for those of one NUMA node.
	core, node string
	// first says that no thread of its core comes before it.
	first bool
}

// corePool gives each family CPUs of its own.
type corePool struct {
	// cpus has those that the supervisor may use, once they have been read. shared says that it only has a quota of their time.
	cpus   []cpu
	cores  int
	shared bool
	// taken has, for each that a family has, the socket that tells other agents of the machine so, or -1.
	taken map[int]int
}

// load reads the topology. It begins the list at a place of the agent's own, so that
// agents which cannot see each other's sockets do not all begin with the same core.
func (p *corePool) load(root fs.FS, allowed *unix.CPUSet, turn uint64) {
	text := func(name string) string {
		data, _ := fs.ReadFile(root, name) // A sandbox may hide it.
		return strings.TrimSpace(string(data))
	}
	quota := text("sys/fs/cgroup/cpu.max")
	p.taken, p.shared = map[int]int{}, quota != "" && !strings.HasPrefix(quota, "max")
	seen := map[string]bool{}
	for id := 0; len(p.cpus) < allowed.Count(); id++ {
		if !allowed.IsSet(id) {
			continue
		}
		dir := "sys/devices/system/cpu/cpu" + strconv.Itoa(id)
		c := cpu{id: id, core: cmp.Or(text(dir+"/topology/thread_siblings_list"), dir)}
		if nodes, _ := fs.Glob(root, dir+"/node[0-9]*"); len(nodes) > 0 {
			c.node = path.Base(nodes[0])
		}
		c.first, seen[c.core] = !seen[c.core], true
		p.cpus = append(p.cpus, c)
	}
	if p.cores = len(seen); len(p.cpus) > 0 {
		at := turn % uint64(len(p.cpus))
		p.cpus = slices.Concat(p.cpus[at:], p.cpus[:at])
	}
}

// coresFor returns the CPUs that a new family is confined to, or nil.
func (s *server) coresFor(launch *Launch) []int {
	if s.cores.taken == nil {
		var allowed unix.CPUSet
		_ = unix.SchedGetaffinity(0, &allowed) // It stays empty with more CPUs than a set holds.
		s.cores.load(os.DirFS("/"), &allowed, uint64(s.brand))
	}
	return s.cores.take(launch.Limits.CPUs, launch.HostCPUs, announce)
}

// announce returns a socket whose name says that a CPU is in use, or -1 if another agent has said so.
func announce(id int) int {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil && unix.Bind(fd, &unix.SockaddrUnix{Name: "@roost-cpu-" + strconv.Itoa(id)}) == nil {
		return fd
	}
	closeAll([]int{fd})
	return -1
}

// take returns n CPUs, or nil if the host offers more than it has. It keeps off
// those of other agents while there are enough others.
func (p *corePool) take(n, offered int, announce func(id int) int) []int {
	if n < 1 || offered < 1 || offered > len(p.cpus) || p.shared {
		return nil
	}
	// A host that offers no more CPUs than it has cores means a core by each.
	free := slices.DeleteFunc(slices.Clone(p.cpus), func(c cpu) bool {
		_, taken := p.taken[c.id]
		return taken || !c.first && offered <= p.cores
	})
	if len(free) < n {
		return nil
	}
	for quiet := slices.Clone(free); len(quiet) >= n; {
		chosen := choose(quiet, n)
		before := len(quiet)
		for _, id := range chosen {
			if p.taken[id] = announce(id); p.taken[id] < 0 {
				quiet = slices.DeleteFunc(quiet, func(c cpu) bool { return c.id == id })
			}
		}
		if len(quiet) == before {
			return chosen
		}
		p.give(chosen)
	}
	chosen := choose(free, n)
	for _, id := range chosen {
		p.taken[id] = announce(id)
	}
	return chosen
}

func (p *corePool) give(ids []int) {
	for _, id := range ids {
		if fd := p.taken[id]; fd >= 0 {
			_ = unix.Close(fd)
		}
		delete(p.taken, id)
	}
}

// choose takes the fullest NUMA node that has enough, or else the emptiest first. Within
// one it takes idle cores first and all their threads, so that jobs share as few as can be.
func choose(free []cpu, n int) (ids []int) {
	for nodes := groupBy(free, func(c cpu) string { return c.node }); len(ids) < n; nodes = nodes[1:] {
		node := nodes[0]
		for _, smaller := range nodes {
			if len(smaller) >= n-len(ids) && len(smaller) < len(node) {
				node = smaller
			}
		}
		for _, core := range groupBy(node, func(c cpu) string { return c.core }) {
			for _, thread := range core[:min(len(core), n-len(ids))] {
				ids = append(ids, thread.id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// groupBy returns the largest group first.
func groupBy(cpus []cpu, key func(cpu) string) (groups [][]cpu) {
	places := map[string]int{}
	for _, c := range cpus {
		at, known := places[key(c)]
		if !known {
			at, places[key(c)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], c)
	}
	slices.SortStableFunc(groups, func(a, b []cpu) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// runOn has the child move to some CPUs, if any, just before its exec.
func (p *plan) runOn(ids []int) {
	if len(ids) == 0 {
		return
	}
	for _, id := range ids {
		p.cpus.Set(id)
	}
	// It fails for CPUs that have gone offline since.
	move := call{number: unix.SYS_SCHED_SETAFFINITY, args: [4]uintptr{0, unsafe.Sizeof(p.cpus), address(&p.cpus)}, optional: true}
	p.calls = slices.Insert(p.calls, len(p.calls)-1, move)
}

// cpusetOf returns the cpuset.cpus of a family. For nil it has all of the supervisor's, which may be fewer than the machine's.
func (s *server) cpusetOf(ids []int) string {
	if !s.cgroups.CPUSet {
		return ""
	}
	for i, all := 0, ids == nil; all && i < len(s.cores.cpus); i++ {
		ids = append(ids, s.cores.cpus[i].id)
	}
	var text []byte
	for _, id := range ids {
		text = append(strconv.AppendInt(text, int64(id), 10), ',')
	}
	return strings.TrimSuffix(string(text), ",")
}
