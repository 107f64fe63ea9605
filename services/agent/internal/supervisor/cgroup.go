package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// agentLeaf is where an agent moves to: a cgroup that hands controllers to its
// children may hold no process itself.
const agentLeaf = "roost-agent"

// cgroupRoot is the cgroup v2 directory that holds the
// families' cgroups. The zero value means that the host delegates none.
type cgroupRoot struct {
	Dir                 string
	CPU, CPUSet, Memory bool
	// Home, if set, is where the supervisor lives, apart from the agent.
	Home string
}

// cgroupDir returns the directory of a path in the unified hierarchy.
func cgroupDir(path string) (string, bool) {
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var fs unix.Statfs_t
		if dir := filepath.Join(mount, path); path != "" && unix.Statfs(dir, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
			return dir, true
		}
	}
	return "", false
}

// findCgroupRoot puts the root beneath a cgroup that is given over to the jobs, or else beneath the agent's own.
func findCgroupRoot(name, given string) cgroupRoot {
	if dir, ok := cgroupDir(given); ok {
		return cgroupRoot{Dir: filepath.Join(dir, name), Home: filepath.Join(dir, agentLeaf)}
	}
	if dir, ok := cgroupDir(strings.TrimSuffix(cgroupOf(os.Getpid()), agentLeaf)); ok {
		return cgroupRoot{Dir: filepath.Join(dir, name)}
	}
	return cgroupRoot{}
}

// create makes the root afresh, and returns what the host allows of it.
func (r cgroupRoot) create() cgroupRoot {
	r.destroy()
	if r.Dir == "" || os.Mkdir(r.Dir, 0o755) != nil || !r.admitsProcesses() {
		r.destroy()
		return cgroupRoot{}
	}
	if r.Home != "" && os.MkdirAll(r.Home, 0o755) == nil {
		// The process that keeps that cgroup in being makes way.
		for pid := range strings.FieldsSeq(readText(filepath.Join(filepath.Dir(r.Dir), "cgroup.procs"))) {
			set(r.Home, "cgroup.procs", pid)
		}
	}
	r.CPU, r.CPUSet, r.Memory = r.enable("cpu"), r.enable("cpuset"), r.enable("memory")
	return r
}

// admitsProcesses tries clone3, which old kernels and some sandboxes lack. Only
// a child that got as far as exec can fail with ENOENT.
func (r cgroupRoot) admitsProcesses() bool {
	dir, err := os.Open(r.Dir)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = syscall.ForkExec("", []string{""}, &syscall.ProcAttr{
		Sys: &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())},
	})
	return errors.Is(err, syscall.ENOENT)
}

// enable hands a controller down to the families. It changes the agent's own
// cgroup only if no other process is in it.
func (r cgroupRoot) enable(controller string) bool {
	own := filepath.Dir(r.Dir)
	lists := func(name, word string) bool {
		return slices.Contains(strings.Fields(readText(filepath.Join(own, name))), word)
	}
	if !lists("cgroup.controllers", controller) {
		return false
	}
	self := strconv.Itoa(os.Getpid())
	others := strings.TrimSpace(readText(filepath.Join(own, "cgroup.procs")))
	if !lists("cgroup.subtree_control", controller) && (others == "" || others == self) {
		leaf := filepath.Join(own, agentLeaf)
		if os.MkdirAll(leaf, 0o755) != nil || others == self && !set(leaf, "cgroup.procs", self) || !set(own, "cgroup.subtree_control", "+"+controller) {
			return false
		}
	}
	return set(r.Dir, "cgroup.subtree_control", "+"+controller)
}

// kill ends every process in the root's cgroups.
func (r cgroupRoot) kill() {
	if r.Dir != "" {
		set(r.Dir, "cgroup.kill", "1")
	}
}

func (r cgroupRoot) populated() bool {
	return r.Dir != "" && number(readText(filepath.Join(r.Dir, "cgroup.events")), "populated") == 1
}

func (r cgroupRoot) destroy() {
	if r.Dir != "" {
		r.kill()
		removeCgroup(r.Dir)
	}
}

// removeCgroup removes what is empty. The next session tries the rest again.
func removeCgroup(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			removeCgroup(filepath.Join(dir, entry.Name()))
		}
	}
	_ = unix.Rmdir(dir)
}

func set(dir, name, value string) bool {
	return os.WriteFile(filepath.Join(dir, name), []byte(value), 0o644) == nil
}

// cgroup holds one family at a time.
type cgroup struct {
	dir    string
	fd     int
	limits Limits
	cpuset string
	// hidden cannot change.
	hidden []uint64
	// killed cgroups are not used again: some kernels kill what is cloned into one.
	killed bool
}

// cgroupPool keeps empty cgroups, because making one costs about as much as a fork.
type cgroupPool struct {
	cgroupRoot
	idle []*cgroup
	made int
}

// get returns nil where there are no cgroups.
func (p *cgroupPool) get(limits Limits, cpuset string, hidden []uint64) *cgroup {
	if p.Dir == "" {
		return nil
	}
	group := p.takeIdle(cpuset, hidden)
	if group == nil {
		if group = p.make(hidden); group == nil {
			return nil
		}
	}
	if group.cpuset != cpuset {
		// The job's affinity stands in for it if it fails, and the last job's CPUs must not.
		if group.cpuset = cpuset; !set(group.dir, "cpuset.cpus", cpuset) {
			set(group.dir, "cpuset.cpus", "\n")
		}
	}
	if group.limits != limits && !p.limit(group, limits) {
		group.remove()
		return nil
	}
	return group
}

// takeIdle returns one that hides the same devices, and if it can has the same CPUs, or nil.
func (p *cgroupPool) takeIdle(cpuset string, hidden []uint64) *cgroup {
	if len(p.idle) == 0 {
		return nil
	}
	at := 0
	for i, group := range slices.Backward(p.idle) {
		if slices.Equal(group.hidden, hidden) {
			if at = i; group.cpuset == cpuset {
				break
			}
		}
	}
	group := p.idle[at]
	if p.idle = slices.Delete(p.idle, at, at+1); !slices.Equal(group.hidden, hidden) {
		group.remove() // It makes way for the new one, so that there are never more than jobs at once.
		return nil
	}
	return group
}

func (p *cgroupPool) make(hidden []uint64) *cgroup {
	p.made++
	dir := filepath.Join(p.Dir, strconv.Itoa(os.Getpid())+"-"+strconv.Itoa(p.made))
	if unix.Mkdir(dir, 0o755) != nil {
		return nil
	}
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		removeCgroup(dir)
		return nil
	}
	if p.Memory {
		set(dir, "memory.oom.group", "1")
	}
	group := &cgroup{dir: dir, fd: fd, hidden: hidden}
	if len(hidden) > 0 && hideDevices(fd, hidden) != nil {
		group.remove()
		return nil
	}
	return group
}

func (p *cgroupPool) limit(group *cgroup, limits Limits) bool {
	const weightPerCPU, maxWeight = 100, 10000
	group.limits = limits
	if p.CPU {
		set(group.dir, "cpu.weight", strconv.Itoa(min(max(limits.CPUs, 1)*weightPerCPU, maxWeight)))
	}
	if !p.Memory {
		return true
	}
	memory, swap := "max", "max"
	if limits.Memory > 0 {
		memory, swap = strconv.FormatInt(int64(limits.Memory), 10)+"M", "0"
	}
	set(group.dir, "memory.swap.max", swap) // absent without swap accounting
	return set(group.dir, "memory.max", memory)
}

// starved says why the kernel killed a process of the cgroup for memory, or Finished if it did not.
// "oom_kill" without "oom" is a shortage that the cgroup's own limit had no part in.
func (p *cgroupPool) starved(group *cgroup) (fate Fate, atLimit bool) {
	if !p.Memory {
		return Finished, false
	}
	counts := readText(filepath.Join(group.dir, "memory.events"))
	switch atLimit = number(counts, "oom ") > 0; {
	case number(counts, "oom_kill ") == 0:
		return Finished, atLimit
	case atLimit:
		return OverMemory, true
	}
	return HostShortage, false
}

// put takes back an empty cgroup, and says whether its family was killed for memory.
func (p *cgroupPool) put(group *cgroup) Fate {
	const maxResidue = 2 << 20
	fate, atLimit := p.starved(group)
	reusable := !group.killed && fate == Finished && !atLimit // The counts never go back.
	if reusable && p.Memory {
		// Files in /dev/shm stay charged, and must not count against the next job.
		reusable = number(readText(filepath.Join(group.dir, "memory.current")), "") <= maxResidue
	}
	if reusable {
		p.idle = append(p.idle, group)
	} else {
		group.remove()
	}
	return fate
}

func (c *cgroup) kill() {
	c.killed = true
	set(c.dir, "cgroup.kill", "1") // absent before Linux 5.14, where signals do the work
}

func (c *cgroup) holds(pid int) bool {
	return strings.Contains(cgroupOf(pid)+"/", "/"+filepath.Base(filepath.Dir(c.dir))+"/"+filepath.Base(c.dir)+"/")
}

func (c *cgroup) remove() {
	_ = unix.Close(c.fd)
	removeCgroup(c.dir)
}
