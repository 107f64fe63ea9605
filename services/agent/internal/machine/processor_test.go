package machine

import (
	"maps"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/roost-sched/roost/events"
)

func TestProcessorHasTheHighestLevelWhoseFlagsAreAllThere(t *testing.T) {
	got := describeX86(&procfs.CPUInfo{
		CPUFamily: "6", Model: "45", CacheSize: "20480 KB",
		Flags: strings.Fields("fpu cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3 avx xsave"),
	})
	want := map[string]events.Expression{
		"CpuFamily": "6", "CpuModelNumber": "45", "CpuCacheSize": "20480", "Microarch": `"x86_64-v2"`,
		"has_ssse3": "true", "has_sse4_1": "true", "has_sse4_2": "true", "has_avx": "true",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
