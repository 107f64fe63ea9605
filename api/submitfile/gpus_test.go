package submitfile

import "testing"

func TestGPUCommands(t *testing.T) {
	check(t, []example{
		{text: "request_gpus = 1 / require_gpus = Capability > 8", jobs: `[{"require_gpus":"Capability > 8"}]`},
		{text: "request_gpus = 1 / +RequireGPUs = Capability > 8", jobs: `[{"require_gpus":"Capability > 8","attributes":null}]`},
		{
			text: "request_gpus = 1 / gpus_minimum_capability = 7.5 / gpus_maximum_capability = 9 / gpus_minimum_memory = 16G / gpus_minimum_runtime = 11.2",
			jobs: `[{"attributes":{"GPUsMinCapability":"7.5","GPUsMaxCapability":"9","GPUsMinMemory":"16384","GPUsMinRuntime":"11020"}}]`,
		},
		{
			text: "request_gpus = 1 / gpus_minimum_memory = 16000 / gpus_minimum_runtime = 11020 / cuda_version = 12",
			jobs: `[{"attributes":{"GPUsMinMemory":"16000","GPUsMinRuntime":"11020","CUDAVersion":"12000"}}]`,
		},
		{text: "gpus_minimum_memory = 8G", jobs: `[{"request_gpus":null}]`, warnings: []string{"add request_gpus"}},
		{text: "request_gpus = 1 / gpus_minimum_capability = 86", err: "such as 8.6"},
		{text: "request_gpus = 1 / gpus_minimum_capability = sm_86", err: "such as 8.6"},
		{text: "request_gpus = 1 / gpus_minimum_memory = 8 gigs", err: "unknown unit"},
		{text: "request_gpus = 1 / gpus_minimum_memory = lots", err: "must be a number"},
		{text: "request_gpus = 1 / cuda_version = latest", err: "such as 12.2"},
		{text: "concurrency_limits_expr = TARGET.Network", jobs: `[{"concurrency_limits_expr":"TARGET.Network"}]`},
		{text: "universe = parallel / machine_count = 2 / +WantParallelSchedulingGroups = True", jobs: `[{"one_scheduling_group":true,"attributes":null}]`},
	})
}
