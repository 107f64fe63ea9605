package joblog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// imageSize returns the entry that goes before the end of an attempt whose memory was measured.
// The two are written as one, so it is among no job's ordinals.
func imageSize(e *api.JobLogEntry) (_ *api.JobLogEntry, ok bool) {
	if e.Code != api.LogEvicted && e.Code != api.LogTerminated || e.RunUsage.PeakMemory == 0 {
		return nil, false
	}
	return &api.JobLogEntry{XML: e.XML, Job: e.Job, Code: api.LogImageSize, Time: e.Time, JobLogDetail: api.JobLogDetail{RunUsage: e.RunUsage}}, true
}

// resourceRow is a line of the table of what an attempt asked for, was given and used.
type resourceRow struct {
	attribute, unit string
	// usage is empty if it is not measured.
	usage              string
	request, allocated int64
}

func resourceRows(r *api.JobLogResources, used events.Usage) (rows []resourceRow) {
	size := func(n int64) string { return strings.TrimPrefix(strconv.FormatInt(n, 10), "0") }
	usage := map[events.ResourceName]string{events.ResourceMemory: size(int64(used.PeakMemory)), events.ResourceDisk: size(int64(used.PeakDisk))}
	if busy := used.UserCPU + used.SystemCPU; r.Runtime > 0 && (busy > 0 || used.PeakMemory > 0) {
		usage[events.ResourceCPUs] = fmt.Sprintf("%.2f", busy/r.Runtime)
	}
	units := map[events.ResourceName]string{events.ResourceMemory: " (MB)", events.ResourceDisk: " (KB)"}
	amounts := maps.Collect(r.Allocated.Max(r.Requested).All())
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if amounts[name] > 0 {
			rows = append(rows, resourceRow{name.Row().Attribute, units[name], usage[name], r.Requested.Amount(name), r.Allocated.Amount(name)})
		}
	}
	return rows
}

func resourceTable(e *api.JobLogEntry) string {
	if e.Resources == nil {
		return ""
	}
	rows := resourceRows(e.Resources, e.RunUsage)
	// Readers find the columns by the ends of the headings.
	names, usage, request, allocated := 20, 8, 8, 9
	for _, row := range rows {
		names, usage = max(names, len(row.attribute+row.unit)), max(usage, len(row.usage))
		request, allocated = max(request, len(fmt.Sprint(row.request))), max(allocated, len(fmt.Sprint(row.allocated)))
	}
	var text strings.Builder
	add := func(name, used, asked, given string) {
		fmt.Fprintf(&text, "\t%-*s : %*s %*s %*s \n", names+3, name, usage, used, request, asked, allocated, given)
	}
	add("Partitionable Resources", "Usage", "Request", "Allocated")
	for _, row := range rows {
		add("   "+row.attribute+row.unit, row.usage, fmt.Sprint(row.request), fmt.Sprint(row.allocated))
	}
	add("   TimeExecute (s)", fmt.Sprint(int64(e.Resources.Runtime)), "", "")
	return text.String()
}

func (a *xmlAd) resources(e *api.JobLogEntry) {
	if e.Resources == nil {
		return
	}
	for _, row := range resourceRows(e.Resources, e.RunUsage) {
		a.integer(row.attribute, int(row.allocated))
		a.integer("Request"+row.attribute, int(row.request))
		if strings.Contains(row.usage, ".") {
			a.add(row.attribute+"Usage", "<r>"+row.usage+"</r>")
		} else if row.usage != "" {
			a.add(row.attribute+"Usage", "<i>"+row.usage+"</i>")
		}
	}
	a.integer("TimeExecuteUsage", int(e.Resources.Runtime))
}
