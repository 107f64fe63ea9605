package overview

import (
	"cmp"
	"fmt"
	"path"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// QueueRow is Count like jobs in one state, from ID on.
type QueueRow struct {
	ID    events.JobID    `json:"id"`
	Count int             `json:"count"`
	Owner events.UserName `json:"owner"`
	Name  string          `json:"name" doc:"The batch name, or else the executable's."`
	events.WorkflowNode
	State      events.JobState  `json:"state"`
	Since      time.Time        `json:"since"`
	RunTime    *events.Seconds  `json:"run_time_s,omitempty" doc:"Of a finished job's last attempt."`
	Nodes      int              `json:"nodes"`
	CPUs       int              `json:"cpus"`
	Memory     events.Megabytes `json:"memory_mb"`
	Host       events.HostName  `json:"host,omitempty" doc:"That of node 0."`
	Used       *events.Usage    `json:"used,omitempty" doc:"By a running job that has been measured."`
	HoldReason string           `json:"hold_reason,omitempty"`
	ExitCode   *int             `json:"exit_code,omitempty"`
	ExitSignal *int             `json:"exit_signal,omitempty"`

	AwaitsOutputs bool `json:"awaits_outputs,omitempty" doc:"The job has exited, and its outputs are still on their way."`
}

// NewQueueRow shows a record, with long texts cut short.
func NewQueueRow(r *projection.Record) QueueRow {
	job := view.Job(r, api.Identity{})
	row := QueueRow{
		ID: r.ID, Count: r.Count, Owner: r.Origin.Owner, State: r.State, Since: r.Since.UTC(),
		Name:  fmt.Sprintf("%.200s", cmp.Or(job.BatchName, path.Base(cmp.Or(job.Executable, job.ContainerImage)))),
		Nodes: max(job.MachineCount, len(job.Hosts), 1), CPUs: job.RequestCPUs, Memory: job.RequestMemory,
		HoldReason: fmt.Sprintf("%.500s", job.HoldReason), ExitCode: job.ExitCode, ExitSignal: job.ExitSignal,
		AwaitsOutputs: job.AwaitsOutputs(), WorkflowNode: job.WorkflowNode,
	}
	if last, _ := r.Spent(); r.State.Finished() && job.Attempts > 0 {
		row.RunTime = &last.Wall
	}
	if !job.MeasuredAt.IsZero() {
		row.Used = &job.Usage
	}
	if len(job.Hosts) > 0 {
		row.Host = job.Hosts[0]
	}
	return row
}
