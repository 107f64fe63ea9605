package api

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// JobLogCode is the kind of an entry in a job event log, by HTCondor's number.
type JobLogCode int

// The codes that Roost writes. A file gets [LogImageSize] from the usage of an entry that ends an attempt.
const (
	LogSubmit         JobLogCode = 0
	LogExecute        JobLogCode = 1
	LogEvicted        JobLogCode = 4
	LogTerminated     JobLogCode = 5
	LogImageSize      JobLogCode = 6
	LogAborted        JobLogCode = 9
	LogSuspended      JobLogCode = 10
	LogUnsuspended    JobLogCode = 11
	LogHeld           JobLogCode = 12
	LogReleased       JobLogCode = 13
	LogNodeExecute    JobLogCode = 14
	LogNodeTerminated JobLogCode = 15
)

// JobLogEntry is one entry of a job's event log.
type JobLogEntry struct {
	Path  string       `json:"path"`
	XML   bool         `json:"xml,omitempty"`
	Umask events.Umask `json:"umask,omitempty"`
	Job   events.JobID `json:"job"`
	Code  JobLogCode   `json:"code"`
	Time  time.Time    `json:"time"`
	// Ordinal tells apart entries that read the same.
	Ordinal int `json:"ordinal,omitempty" doc:"How many entries of the job come before this one in the same second."`
	JobLogDetail
}

// JobLogDetail is what an entry says besides its heading.
type JobLogDetail struct {
	Host        string           `json:"host,omitempty" doc:"Where the job was submitted, or runs."`
	Slot        events.SlotName  `json:"slot,omitempty"`
	Node        int              `json:"node,omitempty"`
	Reason      string           `json:"reason,omitempty"`
	HoldCode    events.HoldCode  `json:"hold_code,omitempty"`
	HoldSubcode int              `json:"hold_subcode,omitempty"`
	Exit        *events.Exit     `json:"exit,omitempty"`
	RunUsage    events.Usage     `json:"run_usage,omitzero"`
	TotalUsage  events.Usage     `json:"total_usage,omitzero"`
	Resources   *JobLogResources `json:"resources,omitempty" doc:"Set at the end of an attempt that had a slot."`
}

// JobLogResources is what an attempt's first node asked for and was given. The CPUs are those of all its nodes.
type JobLogResources struct {
	Requested events.Resources `json:"requested"`
	Allocated events.Resources `json:"allocated"`
	Runtime   events.Seconds   `json:"runtime_s"`
}
