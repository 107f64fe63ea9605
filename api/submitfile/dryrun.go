package submitfile

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
)

// Job is one job of a submission, as it would be queued.
type Job struct {
	Proc int `json:"proc"`
	events.JobSpec
}

// DryRun yields each job as if the cluster's id were 1, with its macros
// expanded and its defaults filled in. $(Node) and $$() wait for a slot, so they
// stay. Jobs may share maps and slices with one another and with s.Cluster.
func (s *Submission) DryRun() iter.Seq[Job] {
	return func(yield func(Job) bool) {
		inCluster := func(text string) string { return asFirstCluster(text, s.inFirstCluster) }
		common := s.Cluster.Common
		rewriteText(&common, inCluster)
		proc := 0
		for _, entry := range s.Cluster.Jobs {
			rewriteText(&entry, inCluster)
			spec := withDefaults(entry.Over(&common))
			for range max(entry.Count, 1) {
				if !yield(Job{proc, asProcess(spec, proc)}) {
					return
				}
				proc++
			}
		}
	}
}

const defaultMemory events.Megabytes = 128

func withDefaults(spec events.JobSpec) events.JobSpec {
	spec.Count = 0
	spec.Universe = cmp.Or(spec.Universe, events.Vanilla)
	if spec.RequestCPUsExpr == "" {
		spec.RequestCPUs = cmp.Or(spec.RequestCPUs, 1)
	}
	if spec.RequestMemoryExpr == "" {
		spec.RequestMemory = cmp.Or(spec.RequestMemory, defaultMemory)
	}
	return spec
}

func asProcess(spec events.JobSpec, proc int) events.JobSpec {
	number := strconv.Itoa(proc)
	expand := func(text string) string { return strings.ReplaceAll(text, processMacro, number) }
	for _, path := range []*string{&spec.InitialDir, &spec.Input, &spec.Output, &spec.Error, &spec.Log, &spec.OutputDestination} {
		*path = expand(*path)
	}
	spec.Arguments = rewriteList(spec.Arguments, expand)
	spec.TransferOutputFiles = rewriteList(spec.TransferOutputFiles, expand)
	spec.TransferCheckpointFiles = rewriteList(spec.TransferCheckpointFiles, expand)
	spec.Environment = rewriteMap(spec.Environment, expand)
	spec.TransferOutputRemaps = rewriteMap(spec.TransferOutputRemaps, expand)
	return spec
}

// rewriteText changes all the text of a spec, and nothing that it shares with others.
func rewriteText(spec *events.JobSpec, change func(string) string) {
	fields := reflect.ValueOf(spec).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); field.Kind() == reflect.String {
			field.SetString(change(field.String()))
		}
	}
	for _, list := range []*[]string{&spec.Arguments, &spec.TransferInputFiles, &spec.TransferOutputFiles, &spec.TransferCheckpointFiles} {
		*list = rewriteList(*list, change)
	}
	spec.Environment = rewriteMap(spec.Environment, change)
	spec.Attributes = rewriteMap(spec.Attributes, change)
	spec.TransferOutputRemaps = rewriteMap(spec.TransferOutputRemaps, change)
}

func rewriteList(list []string, change func(string) string) []string {
	var changed []string
	for _, text := range list {
		changed = append(changed, change(text))
	}
	return changed
}

// rewriteMap copies the map only if it changes.
func rewriteMap[V ~string](original map[string]V, change func(string) string) map[string]V {
	changed, copied := original, false
	for key, value := range original {
		newKey, newValue := change(key), V(change(string(value)))
		if newKey == key && newValue == value {
			continue
		}
		if !copied {
			changed, copied = maps.Clone(original), true
		}
		delete(changed, key)
		changed[newKey] = newValue
	}
	return changed
}
