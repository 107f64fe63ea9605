package sim

import (
	"reflect"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
)

// placing has the fields that decide when and where a job runs. A replay leaves
// the others out: it has no files, and what a job's own policy did is in its runs.
var placing = events.FieldsThat(func(f *events.Field) bool {
	const names = "executable count universe machine_count resources requirements rank attributes concurrency_limits concurrency_limits_expr " +
		"require_gpus one_scheduling_group priority accounting_group batch_name hold after after_any max_running max_idle process_offset noop noop_exit_code not_before " +
		"estimated_runtime_s allowed_execute_duration_s should_transfer_files submit_host filesystem_domain container_image container_on_host api_access"
	return strings.HasPrefix(f.Name, "request_") || slices.Contains(strings.Fields(names), f.Name)
})

func trimSpec(spec *events.JobSpec) (trimmed events.JobSpec) {
	for _, f := range placing {
		f.In(&trimmed).Set(f.In(spec))
	}
	// It is released at each time that its schedule gave.
	trimmed.Hold = spec.Hold || spec.HasCron()
	return trimmed
}

// trimCluster joins the entries that then no longer differ.
func trimCluster(spec *events.ClusterSpec) *events.ClusterSpec {
	trimmed := &events.ClusterSpec{Common: trimSpec(&spec.Common), Gang: spec.Gang}
	for i := range spec.Jobs {
		entry := trimSpec(&spec.Jobs[i])
		count := max(entry.Count, 1)
		if i > 0 && !spec.Gang {
			last := &trimmed.Jobs[len(trimmed.Jobs)-1]
			if entry.Count = last.Count; reflect.DeepEqual(&entry, last) {
				last.Count += count
				continue
			}
		}
		entry.Count = count
		trimmed.Jobs = append(trimmed.Jobs, entry)
	}
	return trimmed
}

func trimEdit(edit *events.JobEdit) (trimmed events.JobEdit) {
	for f := range edit.Fields() {
		if slices.Contains(placing, f) {
			f.InEdit(&trimmed).Set(f.InEdit(edit))
		}
	}
	return trimmed
}
