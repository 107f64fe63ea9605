package submitfile

import "testing"

func TestUnusedLines(t *testing.T) {
	check(t, []example{
		{text: "request_memroy = 1G", jobs: `[{"request_memory_mb":128}]`, warnings: []string{"job.sub:2: request_memroy is not a command and nothing uses it; did you mean request_memory?"}},
		{text: "request_cpu = 2 / argument = a", warnings: []string{"did you mean request_cpus?", "did you mean arguments?"}},
		{text: "colour = red", warnings: []string{"job.sub:2: colour is not a command and nothing uses it"}},
		{text: "outputs = a / output = $(outputs) / fast = 1 / if defined fast / endif"},
		{text: "request_fpgas = 1", err: "job.sub:2: request_fpgas: Roost counts cpus, memory, disk and gpus, and no fpgas"},
		{text: "output = a / queue / output = b / +Tag = 1", warnings: []string{"job.sub:4: output has no effect after the last", "job.sub:5: +Tag has no effect after"}},
		{text: "warning : mind $(Process)", warnings: []string{"job.sub:2: mind 0"}},
	})
}
