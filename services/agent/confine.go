package agent

import (
	"maps"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/gpu"
	"github.com/roost-sched/roost/services/internal/config"
)

// gpuIsolationAttribute says of a host with GPUs whether a job can open only its own.
const gpuIsolationAttribute = "HasGPUIsolation"

// confinement is what all runs under one config share.
type confinement struct {
	// cpus is how many the slots offer, or 0 if jobs get no cores of their own.
	cpus      int
	gpus      gpu.Inventory
	hidesGPUs bool
}

// planConfinement adds to the host's ad what it will do.
func (a *agent) planConfinement(host *config.Host) (next confinement) {
	for i := 0; i < len(host.Ad.Slots) && host.AssignCores; i++ {
		next.cpus += host.Ad.Slots[i].CPUs
	}
	if next.gpus = a.gpus; len(a.gpus.Devices) == 0 {
		return next
	}
	next.hidesGPUs = host.HideGPUs && a.gpus.Hideable() && a.processes.HidesDevices()
	attributes := map[string]events.Expression{gpuIsolationAttribute: "false"}
	if next.hidesGPUs {
		attributes[gpuIsolationAttribute] = "true"
	}
	maps.Copy(attributes, host.Ad.Attributes)
	host.Ad.Attributes = attributes
	return next
}

// confined gives a run its cores and its devices.
func (s *setup) confined(run execute.Run) execute.Run {
	task := run.Task
	if task.Slot > 0 {
		run.HostCPUs = s.cpus
	}
	var gpus map[string]string
	gpus, run.Hidden = s.gpus.Grant(task.GPUIDs, s.hidesGPUs)
	if len(gpus)+len(s.host.DeviceVariables) == 0 {
		return run
	}
	variables := s.host.DeviceVariables.For(events.JoinDevices(task.GPUIDs, task.Devices))
	maps.Copy(variables, gpus)
	maps.Copy(variables, run.Variables)
	run.Variables = variables
	return run
}
