// Package feature lists what a job can need of the agent that runs it.
//
// An agent drops the fields of a task that it does not know. So a host
// advertises each feature that it has as an attribute of its slots, and a job
// that needs one matches only those hosts.
package feature

import (
	"iter"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Feature is one thing that an agent can do for a job.
type Feature struct {
	// Attribute is true in the ad of a host that has it.
	Attribute string
	// Does completes "no host can ...".
	Does string
	// Needed reports whether a job would run wrongly without it.
	Needed func(*events.JobSpec) bool
}

// table has a row for each field that an earlier agent would pass over.
var table = [...]Feature{
	{"HasFileTransfer", "transfer files", func(s *events.JobSpec) bool { return s.ShouldTransferFiles == events.TransferAlways }},
	{"HasWhenToTransferOutput", "follow when_to_transfer_output", func(s *events.JobSpec) bool {
		return s.WhenToTransferOutput != "" && s.WhenToTransferOutput != events.OutputOnExit && s.ShouldTransferFiles != events.TransferNever
	}},
	{"HasOutputStreaming", "stream output", func(s *events.JobSpec) bool { return s.StreamOutput || s.StreamError }},
	{"HasStopSignals", "send remove_kill_sig or hold_kill_sig", func(s *events.JobSpec) bool { return s.RemoveKillSignal != 0 || s.HoldKillSignal != 0 }},
	{"HasTransferLimits", "limit transfers", func(s *events.JobSpec) bool { return s.MaxTransferInput > 0 || s.MaxTransferOutput > 0 }},
	{"HasInteractiveJobs", "run interactive jobs", func(s *events.JobSpec) bool { return s.Interactive != "" }},
	{Containers, "run containers", func(s *events.JobSpec) bool { return s.ContainerImage != "" }},
	{SIFImages, "run .sif images", func(s *events.JobSpec) bool { return events.IsSIF(s.ContainerImage) }},
	{Apptainer, "fetch oras:// and library:// images", func(s *events.JobSpec) bool { return events.KindOfImage(s.ContainerImage) == events.LibraryImage }},
	{"HasWorkflowExtras", "follow a workflow's settings", func(s *events.JobSpec) bool {
		return s.Universe == events.Local && s.Attributes[events.WorkflowExtrasAttribute] != ""
	}},
	{"HasProcessOffset", "give a rerun its ROOST_PROCESS", func(s *events.JobSpec) bool { return s.ProcessOffset != 0 }},
	{"HasSelfCheckpointTransfers", "keep checkpoints, or add to an earlier attempt's output", func(s *events.JobSpec) bool {
		return s.KeepsPrinted() || len(s.TransferCheckpointFiles) > 0
	}},
	{"HasURLTransfer", "fetch or send files by URL", manifest.UsesURLs},
	{"HasIOProxy", "serve condor_chirp", func(s *events.JobSpec) bool { return s.WantIOProxy }},
	// A request needs this one, and no job does.
	{hostapi.SuspensionAttribute, "suspend a job on request", func(*events.JobSpec) bool { return false }},
	// To an earlier agent each node lists all the others, which no server could afford for more.
	{hostapi.RostersAttribute, "run a gang of over 4,096 nodes", func(s *events.JobSpec) bool { return s.MachineCount > 4096 }},
}

// Set is some of the features. It is never stored, so the table's order may change.
type Set uint64

// Every is the set of all the features of this release. It does not compile once they outgrow a Set.
const Every Set = 1<<len(table) - 1

// Needed returns the features that a job's parts need between them.
func Needed(parts ...*events.JobSpec) (needed Set) {
	for _, spec := range parts {
		for i := range table {
			if table[i].Needed(spec) {
				needed |= 1 << i
			}
		}
	}
	return needed
}

// Offered returns the features that a slot's ad says it has.
func Offered(ad *classad.Ad) (offered Set) {
	for i := range table {
		if expr, ok := ad.Get(table[i].Attribute); ok && expr.Eval(&classad.Env{My: ad}).IsTrue() {
			offered |= 1 << i
		}
	}
	return offered
}

// Covers reports whether s has all of the others.
func (s Set) Covers(others Set) bool { return others&^s == 0 }

// All yields each feature of the set, after the set of that one alone.
func (s Set) All() iter.Seq2[Set, Feature] {
	return func(yield func(Set, Feature) bool) {
		for i, f := range table {
			if one := Set(1) << i; s.Covers(one) && !yield(one, f) {
				return
			}
		}
	}
}

// Attributes returns the set as a host advertises it, less the features that take other software.
func (s Set) Attributes() map[string]events.Expression {
	attributes := map[string]events.Expression{}
	for _, f := range s.All() {
		if Software(f.Attribute) == "" {
			attributes[f.Attribute] = "true"
		}
	}
	return attributes
}
