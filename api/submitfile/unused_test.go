package submitfile

import "testing"

func TestUnusedLines(t *testing.T) {
	check(t, []example{
		{text: "request_memroy = 1G", jobs: `[{"request_memory_mb":128}]`, warnings: []string{"job.sub:2: request_memroy is not a command and nothing uses it; did you mean request_memory?"}},
		{text: "request_cpu = 2 / argument = a", warnings: []string{"did you mean request_cpus?", "did you mean arguments?"}},
		{text: "colour = red", warnings: []string{"job.sub:2: colour is not a command and nothing uses it"}},
		{text: "outputs = a / output = $(outputs) / fast = 1 / if defined fast / endif"},
		{text: "request_FPGAs = 2 * RequestCpus / request_tpus = 1 / request_tape = 0", jobs: `[{"resources":{"fpgas":2,"tpus":1}}]`},
		{text: "request_fpga = $(n) / queue n in 1, 0", jobs: `[{"resources":{"fpga":1}},{"resources":null}]`},
		{text: "request_memroy = 2048", warnings: []string{"asks for a resource called memroy; did you mean request_memory?"}},
		{text: "request_name = moon / arguments = $(request_name)", jobs: `[{"resources":null,"arguments":["moon"]}]`},
		{text: "request_fpgas = two", err: "job.sub:2: request_fpgas = two: give the number of fpgas"},
		{text: "request_fpgas = 2 * NumHolds", err: "must be a number that is known when the job is submitted"},
		{text: "output = a / queue / output = b / +Tag = 1", warnings: []string{"job.sub:4: output has no effect after the last", "job.sub:5: +Tag has no effect after"}},
		{text: "warning : mind $(Process)", warnings: []string{"job.sub:2: mind 0"}},
	})
}
