package submitfile

import "testing"

func TestRequests(t *testing.T) {
	check(t, []example{
		{text: "", jobs: `[{"request_cpus":1,"request_memory_mb":128,"request_disk_kb":null,"universe":"vanilla"}]`},
		{text: "request_memory = .5 gib / request_disk = 1025 B / request_gpus = 2", jobs: `[{"request_memory_mb":512,"request_disk_kb":2,"request_gpus":2}]`},
		{text: "request_memory = 1e3 / request_disk = 1TB / request_cpus = undefined", jobs: `[{"request_memory_mb":1000,"request_disk_kb":1073741824,"request_cpus":1}]`},
		{text: "request_memory = RequestCpus * Each / +Each = Half * 2 / +Half = 50 / request_cpus = 3", jobs: `[{"request_memory_mb":300,"request_memory_expr":null}]`},
		{text: "request_memory = MY.Size / +Size = $(Item) / queue in (10, 20)", jobs: `[{"request_memory_mb":10},{"request_memory_mb":20}]`},
		{text: "request_cpus = 2 / +RequestCpus = 8", jobs: `[{"request_cpus":8,"attributes":null}]`},
		{text: "RequestCpus = 2 / arguments = $(request_cpus)", jobs: withArguments("2")},
		{text: "request_memory = $(request_memory:2G)", jobs: `[{"request_memory_mb":2048}]`},
		{text: "request_memory = 100 * (NumJobStarts + 1)", jobs: `[{"request_memory_mb":null,"request_memory_expr":"100 * (NumJobStarts + 1)"}]`},
		{text: "+MemoryUsage = 800 / request_memory = max({MemoryUsage, 1})", jobs: `[{"request_memory_expr":"max({MemoryUsage, 1})"}]`},
		{text: "request_disk = 1 + random(9) / request_cpus = 1 + $(Cluster) % 2", jobs: `[{"request_disk_expr":"1 + random(9)","request_cpus_expr":"1 + 1 % 2"}]`},
		{text: "request_cpus = four", warnings: []string{"job.sub:2: request_cpus = four: this is not a number until"}},
		{text: "request_cpus = TARGET.Cpus ?: 2", jobs: `[{"request_cpus":2}]`, warnings: []string{"those of TARGET are undefined"}},
		{text: "request_cpus = TARGET.Cpus", err: "a request cannot depend on the host"},
		{text: "request_cpus = 2G", err: "without a unit"},
		{text: `request_memory = "2GB"`, err: "must be a number, and is string"},
		{text: "request_memory = 2GB # plenty", err: "a comment needs a line of its own"},
		{text: "request_memory = 99999999999 T", err: "too large"},
		{text: "+A = B / +B = A / request_cpus = A", err: "job.sub:4: request_cpus = A: must be a number"},
	})
}
