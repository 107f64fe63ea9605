package api

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

type (
	// JobSpec is the body of POST /v1/jobs.
	JobSpec = events.JobSpec
	// ClusterSpec is the body of POST /v1/clusters.
	ClusterSpec = events.ClusterSpec
	// JobEdit is the body of PATCH /v1/jobs/{id}.
	JobEdit = events.JobEdit
)

// Submitted answers a submission, once it is durable.
type Submitted struct {
	Cluster events.ClusterID `json:"cluster"`
	Count   int              `json:"count"`
	First   events.JobID     `json:"first"`
	Seq     events.Seq       `json:"seq"`
	Warning string           `json:"warning,omitempty" doc:"What may not work as meant, such as an event log that is not written."`
}

// Changed answers a hold, release, removal or edit.
type Changed struct {
	Count   int        `json:"count" doc:"How many jobs changed."`
	Seq     events.Seq `json:"seq"`
	Warning string     `json:"warning,omitempty" doc:"What the change falls short of."`
}

// HoldRequest is the optional body of a hold.
type HoldRequest struct {
	Reason  string `json:"reason,omitempty"`
	Subcode int32  `json:"subcode,omitempty" doc:"The jobs' HoldReasonSubCode."`
}

// Reason is the optional body of a removal.
type Reason struct {
	Reason string `json:"reason,omitempty"`
}

// Job is one job: its spec, with defaults filled in and macros expanded, and
// what has become of it.
type Job struct {
	ID events.JobID `json:"id"`
	JobSpec
	events.WorkflowNode
	State          events.JobState   `json:"state"`
	Attempts       int               `json:"attempts" doc:"How often the job has started."`
	Hosts          []events.HostName `json:"hosts,omitempty" doc:"The host of each node, in the current or last attempt."`
	Slots          []events.SlotName `json:"slots,omitempty"`
	ExitCode       *int              `json:"exit_code,omitempty"`
	ExitSignal     *int              `json:"exit_signal,omitempty"`
	HoldReason     string            `json:"hold_reason,omitempty"`
	HoldCode       events.HoldCode   `json:"hold_code,omitempty"`
	SubmittedAt    time.Time         `json:"submitted_at"`
	StartedAt      time.Time         `json:"started_at,omitzero"`
	FinishedAt     time.Time         `json:"finished_at,omitzero"`
	Usage          events.Usage      `json:"usage,omitzero" doc:"Of all attempts, the current one included where there is measured_at."`
	MeasuredAt     time.Time         `json:"measured_at,omitzero" doc:"When a running job's hosts last measured it. Absent while they have sent no recent figures."`
	DueAt          time.Time         `json:"due_at,omitzero" doc:"The time in its cron schedule that it waits for, or that it runs or last ran for."`
	RetryAt        time.Time         `json:"retry_at,omitzero" doc:"When an idle job's last backoff ends or ended."`
	Checkpoints    int               `json:"checkpoints,omitempty" doc:"The number of the last checkpoint that the pool stored."`
	CheckpointedAt time.Time         `json:"checkpointed_at,omitzero"`
	// Artifacts has one entry for each node of the last attempt, if any left something.
	Artifacts []events.Artifacts `json:"artifacts,omitempty"`
	// Ad is the job's ClassAd, where the request asks with ad=true.
	Ad map[string]events.Expression `json:"ad,omitempty"`
}

// AwaitsOutputs reports whether the job has exited, and shows as running only until its outputs are written.
func (j *Job) AwaitsOutputs() bool {
	return j.State == events.Running && slices.ContainsFunc(j.Artifacts, func(a events.Artifacts) bool { return a.Unsent || a.Owed })
}

// Cluster counts the jobs of one submission.
type Cluster struct {
	ID        events.ClusterID `json:"id"`
	Owner     events.UserName  `json:"owner"`
	BatchName string           `json:"batch_name,omitempty"`
	events.WorkflowNode
	SubmittedAt time.Time `json:"submitted_at"`
	Total       int       `json:"total"`
	Idle        int       `json:"idle"`
	Running     int       `json:"running" doc:"Suspended jobs are among them."`
	Held        int       `json:"held"`
	Completed   int       `json:"completed"`
	Failed      int       `json:"failed" doc:"The completed jobs that did not exit 0."`
	Removed     int       `json:"removed"`
	Done        bool      `json:"done" doc:"Every job has finished, and its processes are gone."`
}
