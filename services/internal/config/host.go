package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// Machine is what an agent knows of its host before it reads the configuration.
type Machine struct {
	// Hostname, CPUs, Memory, Disk and GPUs are what was detected.
	Hostname string
	CPUs     int
	Memory   events.Megabytes
	Disk     events.Kilobytes
	GPUs     []string
	// DescribeGPU, if set, finds a GPU by any id that stands for it.
	DescribeGPU func(id string) (events.GPU, bool)

	// CPUsFlag, MemoryFlag and Attributes come from the command line, and win
	// over the configuration. With 0 CPUs a host has no slots.
	CPUsFlag   *int
	MemoryFlag *events.Megabytes
	Attributes map[string]events.Expression
}

// Host is an execute host's configuration.
type Host struct {
	Ad events.HostAd
	// Policy is the host's. SlotPolicies has one for each of Ad.Slots, which
	// differs from it where a setting such as SLOT_TYPE_1_PREEMPT says so.
	Policy       Policy
	SlotPolicies []Policy
	// PollingInterval is how often the policies are evaluated.
	PollingInterval time.Duration
	// Execute is the directory for jobs' scratch directories, or "" if it is not set.
	Execute string
	// FileCache bounds the inputs that the host keeps for later jobs.
	FileCache  events.Megabytes
	Containers Containers
	// AssignCores gives each job CPUs of its own, and HideGPUs keeps it from others' GPUs, where the machine allows that.
	AssignCores, HideGPUs bool
	DeviceVariables       DeviceVariables
	// NoShells keeps users from shells in the host's jobs, and from interactive jobs there.
	NoShells bool
	// Probes add attributes to the ad.
	Probes []Probe
}

// Host returns the ad and the policy of a machine.
func (c *Config) Host(m Machine) (Host, error) {
	facts := c.options
	facts.Hostname = cmp.Or(m.Hostname, facts.Hostname)
	facts.CPUs, facts.Memory = cmp.Or(m.CPUs, facts.CPUs), cmp.Or(m.Memory, facts.Memory)
	v, err := c.read(startd, facts)
	if err != nil {
		return Host{}, err
	}
	v.refuse(unhonouredOnHosts())
	v.readFlags(m)
	domain, _ := v.text("FILESYSTEM_DOMAIN")
	host := Host{
		Ad:              events.HostAd{Machine: facts.Hostname, FilesystemDomain: cmp.Or(domain, facts.Hostname)},
		PollingInterval: events.Seconds(v.number("POLLING_INTERVAL", 1, bounds{0.01, 86400, "a number of seconds from 0.01 to 86400"})).Duration(),
	}
	host.FileCache = events.Megabytes(v.number("FILE_CACHE_MB", 10240, bounds{0, 1e9, "a number of MiB from 0 to 1e9"}))
	if host.Execute, _ = v.own("EXECUTE"); host.Execute != "" && !filepath.IsAbs(host.Execute) {
		host.Execute = filepath.Join(filepath.Dir(c.path), host.Execute)
	}
	host.Probes, host.Containers = v.probes(filepath.Dir(c.path)), v.containers()
	hardware := v.hardware(facts, m)
	v.describe(&host, v.slots(hardware), m.Attributes)
	hardware.nameResources(&host.Ad)
	describeGPUs(&host.Ad, &m)
	host.AssignCores, host.HideGPUs = v.boolean("ASSIGN_CPU_AFFINITY", true), v.boolean("STARTER_HIDE_GPU_DEVICES", true)
	host.NoShells = !v.boolean("ENABLE_SSH_TO_JOB", true)
	host.DeviceVariables = v.deviceVariables(&hardware)
	if v.err != nil {
		return Host{}, v.err
	}
	return host, nil
}

// readFlags makes the flags settings, so that $(NUM_CPUS) and $(MEMORY) follow them.
func (v *view) readFlags(m Machine) {
	if m.CPUsFlag != nil {
		v.set("STARTD.NUM_CPUS", fmt.Sprint(*m.CPUsFlag), macro.Pos{File: "--cpus"})
		v.set("STARTD.MAX_NUM_CPUS", "", macro.Pos{File: "--cpus"})
	}
	if m.MemoryFlag != nil {
		v.set("STARTD.MEMORY", fmt.Sprint(*m.MemoryFlag), macro.Pos{File: "--memory"})
		v.set("STARTD.RESERVED_MEMORY", "0", macro.Pos{File: "--memory"})
	}
}

const maxCPUs = 1_000_000

// hardware is what a host divides among its slots.
type hardware struct {
	events.Resources
	devices events.Devices
	// custom lists the resources that the configuration defines, also those of which there are none.
	custom []events.ResourceName
}

func (v *view) hardware(facts Options, m Machine) hardware {
	var h hardware
	h.CPUs = int(v.number("NUM_CPUS", float64(facts.CPUs), between(0, maxCPUs)))
	if h.CPUs == 0 && m.CPUsFlag == nil {
		h.CPUs = facts.CPUs // In a file, 0 has always meant "detect".
	}
	if _, set := v.own("NUM_CPUS"); set == nil {
		h.CPUs = max(h.CPUs, int(v.number("NUM_SLOTS", 0, between(0, maxSlots))))
	}
	if most := int(v.number("MAX_NUM_CPUS", 0, between(0, maxCPUs))); most > 0 {
		h.CPUs = min(h.CPUs, most)
	}
	memory := cmp.Or(v.number("MEMORY", 0, bounds{0, 1 << 40, "a number of MiB, without a unit"}), float64(facts.Memory))
	h.Memory = events.Megabytes(memory - v.number("RESERVED_MEMORY", 0, between(0, int(memory)-1)))
	disk := v.number("DISK", float64(m.Disk), atLeastZero())
	h.Disk = events.Kilobytes(max(0, disk-1024*v.number("RESERVED_DISK", 0, atLeastZero())))
	v.readResources(&h, events.Devices{events.ResourceGPUs: m.GPUs})
	v.takeOffline(&h, &m)
	return h
}
