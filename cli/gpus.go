package cli

import (
	"iter"
	"strconv"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// hostGPU is a row of status --gpus.
type hostGPU struct {
	Host events.HostName `json:"host"`
	api.HostGPU
}

func printGPUs(s *session, hosts iter.Seq2[api.Host, error]) error {
	gpus := func(yield func(hostGPU, error) bool) {
		for h, err := range hosts {
			if err != nil {
				yield(hostGPU{}, err)
				return
			}
			for _, gpu := range h.GPUDevices {
				if !yield(hostGPU{h.Name, gpu}, nil) {
					return
				}
			}
		}
	}
	return listing[hostGPU]{
		header: []string{"HOST", "GPU", "NAME", "MEMORY_MB", "CAPABILITY", "JOB", "OWNER"},
		row: func(gpu hostGPU) []any {
			memory, capability, job := "", gpu.Target, ""
			if gpu.Memory > 0 {
				memory = strconv.FormatInt(int64(gpu.Memory), 10)
			}
			if gpu.Capability > 0 {
				capability = strconv.FormatFloat(gpu.Capability, 'f', 1, 64)
			}
			if gpu.Job.Cluster != 0 {
				job = gpu.Job.String()
			}
			return []any{gpu.Host, gpu.ID, gpu.Name, memory, capability, job, gpu.Owner}
		},
		none: "No GPUs.",
	}.print(s, gpus)
}
