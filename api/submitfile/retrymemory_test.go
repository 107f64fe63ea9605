package submitfile

import "testing"

func TestMemoryRetries(t *testing.T) {
	retries := func(text, list string, warnings ...string) example {
		return example{text: "request_memory = 1G" + text, jobs: `[{"request_memory_mb":1024,"retry_request_memory_mb":` + list + "}]", warnings: warnings}
	}
	check(t, []example{
		retries(" / retry_request_memory = 2 GB, 3000", "[2048,3000]"),
		retries(", 4G", "[4096]"),
		retries(" / retry_request_memory = RequestMemory * 2", "[2048]"),
		retries(" / retry_request_memory_max = 8G", "[8192]"),
		retries(" / retry_request_memory_increase = 1G", "[2048]"),
		retries(" / retry_request_memory_increase = RequestMemory * 4 / retry_request_memory_max = 20G", "[4096,16384,20480]"),
		retries(" / retry_request_memory = 2G / retry_request_memory_max = 4G", "[2048]", "job.sub:4: retry_request_memory_max = 4G: no effect"),
		{text: "retry_request_memory = 4G, 2G", err: "2048 MB is not more than 4096 MB"},
		{text: "retry_request_memory_increase = Other", err: "reads only RequestMemory"},
		{text: "retry_request_memory_increase = 1 / retry_request_memory_max = 1T", err: "limit of 1000 steps"},
	})
}
