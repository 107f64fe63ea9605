package users

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// neverZero are the fields of which a job has at least 1, so that 0 can only mean "as in common".
var neverZero = []string{"count", "machine_count", "request_cpus", "request_memory_mb"}

// maxUnshared bounds the text that moves from common into the entries.
const maxUnshared = 16 << 20

// honourZeros lets a 0, false or empty value that an entry gives win over the
// common one. The log has no way to write it, so the field moves into the other entries.
func honourZeros(spec *api.ClusterSpec, zeros iter.Seq2[int, string]) error {
	shared := events.FieldsThat(func(f *events.Field) bool { return f.SetIn(&spec.Common) })
	if len(shared) == 0 {
		return nil
	}
	without := map[*events.Field][]*api.JobSpec{}
	for i, name := range zeros {
		if name = strings.ToLower(name); i >= len(spec.Jobs) || slices.Contains(neverZero, name) {
			continue
		}
		for _, f := range shared {
			if entry := &spec.Jobs[i]; (f.Name == name || f.InPlaceOf == name) && !f.SetIn(entry) {
				without[f] = append(without[f], entry)
			}
		}
	}
	// Later, an inherited expression would pass for an entry's own.
	spec.SettleAlternatives()
	size := 0
	for _, f := range shared {
		if len(without[f]) == 0 {
			continue
		}
		value, _ := json.Marshal(f.In(&spec.Common).Interface()) // It came from JSON.
		if size += len(value) * (len(spec.Jobs) - len(without[f])); size > maxUnshared {
			return problem.Invalid("common."+f.Name, "some entries clear it, and it is too large to repeat for the others; use two clusters")
		}
		spec.Unshare(f)
		for _, entry := range without[f] {
			f.In(entry).SetZero()
		}
	}
	return nil
}
