package api

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// A filter of jobs takes these beside the states. No job is shown in one.
const (
	// Succeeded are the completed jobs that exited with 0, and Failed the other completed jobs.
	Succeeded events.JobState = "succeeded"
	Failed    events.JobState = "failed"
)

// Rerun is the body of POST /v1/clusters/{id}/rerun.
type Rerun struct {
	Jobs   []events.Target   `json:"jobs,omitempty" doc:"Jobs and ranges of the cluster. The default is all."`
	States []events.JobState `json:"states,omitempty" doc:"Any of succeeded, failed, completed and removed. The default is all that have finished."`
	Edit   JobEdit           `json:"edit,omitzero" required:"false"`
	Inputs events.Digest     `json:"inputs,omitempty" doc:"The manifest of the jobs' input files, uploaded anew."`
}

// Report is what some jobs asked for and used. Its spreads are over the last
// attempt of each job that has run, and is not running now. Sizes and CPUs are for one node.
type Report struct {
	Of    events.Target   `json:"of"`
	Owner events.UserName `json:"owner"`
	Name  string          `json:"name,omitempty"`
	// Workflow says that Of is a workflow, and that the report is of its nodes' jobs.
	Workflow bool `json:"workflow,omitempty"`
	Totals

	RequestMemory Spread `json:"request_memory_mb"`
	PeakMemory    Spread `json:"peak_memory_mb"`
	RequestDisk   Spread `json:"request_disk_kb"`
	PeakDisk      Spread `json:"peak_disk_kb"`
	RequestCPUs   Spread `json:"request_cpus"`
	UsedCPUs      Spread `json:"used_cpus" doc:"CPU time over run time."`
	Efficiency    Spread `json:"cpu_efficiency" doc:"Used CPUs over those requested: 1 is all of them busy."`
	RequestTime   Spread `json:"request_time_s" doc:"The time limit, or else the estimate."`
	RunTime       Spread `json:"run_time_s"`
	Wait          Spread `json:"wait_s" doc:"From submission to the first start."`

	Failures    []Failure    `json:"failures" doc:"The most frequent cause first."`
	Suggestions []Suggestion `json:"suggestions"`
}

// Totals counts jobs, and adds up all their attempts.
type Totals struct {
	Jobs      int `json:"jobs"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed" doc:"The completed jobs that did not exit 0."`
	Removed   int `json:"removed"`
	Held      int `json:"held"`
	Running   int `json:"running"`
	Idle      int `json:"idle"`

	CoreHours float64 `json:"core_hours" doc:"What the jobs held, whether or not they kept it busy."`
	CPUHours  float64 `json:"cpu_hours" doc:"What they kept busy."`
	GPUHours  float64 `json:"gpu_hours"`
}

// Spread is how a figure varies among jobs. It is all zeros if no job has the figure.
type Spread struct {
	Count  int     `json:"count"`
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	Max    float64 `json:"max"`
	// Step is a round number, and each bin's width.
	Step      float64 `json:"step,omitempty"`
	Histogram []int   `json:"histogram,omitempty" doc:"Item i counts the figures from i steps up to i+1 steps."`
}

// Failure is the jobs that failed, or were held for a fault, in one way on one host.
type Failure struct {
	ExitCode   int             `json:"exit_code,omitempty"`
	ExitSignal int             `json:"exit_signal,omitempty"`
	HoldCode   events.HoldCode `json:"hold_code,omitempty"`
	HoldReason string          `json:"hold_reason,omitempty" doc:"That of the first job."`

	Host       events.HostName `json:"host,omitempty" doc:"Absent for jobs that never started, and where there is other_hosts."`
	OtherHosts int             `json:"other_hosts,omitempty" doc:"Set in the item that adds up a cause's hosts beyond the worst five."`
	Jobs       int             `json:"jobs"`
	HostJobs   int             `json:"host_jobs,omitempty" doc:"How many of the report's jobs last ran there, in all."`

	First  events.JobID `json:"first"`
	Node   string       `json:"dag_node,omitempty" doc:"The first job's name in its workflow."`
	Stderr string       `json:"stderr,omitempty" doc:"The last line of the first job's standard error, for those who may read that."`
}

// Suggestion is a line for the next submit file.
type Suggestion struct {
	Command string `json:"command"`
	Value   string `json:"value"`
	Reason  string `json:"reason"`
}

// OwnerUsage is what one user's jobs have used: those in the queue, and those that finished since a time.
type OwnerUsage struct {
	Owner events.UserName `json:"owner"`
	Since time.Time       `json:"since"`
	Totals
	Clusters int            `json:"clusters"`
	Largest  []ClusterUsage `json:"largest" doc:"Up to 50 clusters, by core-hours. A workflow's nodes count under the workflow."`
}

// ClusterUsage is one cluster's part of an [OwnerUsage].
type ClusterUsage struct {
	ID   events.ClusterID `json:"id"`
	Name string           `json:"name"`
	Totals
	RequestMemory events.Megabytes `json:"request_memory_mb" doc:"The largest of any job."`
	PeakMemory    events.Megabytes `json:"peak_memory_mb"`
}
