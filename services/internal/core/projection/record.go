package projection

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// Record is all that is known of Count like jobs from ID on, live or finished.
// What it points to never changes, so a copy may outlive the state.
type Record struct {
	ID     events.JobID    `json:"id"`
	Count  int             `json:"count"`
	Origin *Origin         `json:"origin,omitempty"`
	Spec   *Spec           `json:"spec,omitempty"`
	State  events.JobState `json:"state"`
	// Since is when the jobs entered their state.
	Since time.Time    `json:"since"`
	Hold  *events.Hold `json:"hold,omitempty"`
	// Past is nil for jobs to which nothing has happened: use History.
	Past *Past `json:"past,omitempty"`
}

// Origin is the submission that made a cluster.
type Origin struct {
	ID          events.ClusterID `json:"id"`
	Owner       events.UserName  `json:"owner"`
	BatchName   string           `json:"batch_name,omitempty"`
	SubmittedAt time.Time        `json:"submitted_at"`
	Seq         events.Seq       `json:"seq"`
	Total       int              `json:"total"`
	// Logged says that some of its jobs have an event log.
	Logged bool `json:"logged,omitempty"`
	events.WorkflowNode
}

// Past is what a job's attempts and holds have added up to.
type Past struct {
	// Starts counts activations, and Exits the attempts that ended by themselves.
	Starts         int       `json:"starts,omitempty"`
	Exits          int       `json:"exits,omitempty"`
	FirstStartedAt time.Time `json:"first_started_at,omitzero"`
	// StartedAt and Nodes are those of the current or last attempt.
	StartedAt time.Time `json:"started_at,omitzero"`
	Nodes     []Place   `json:"nodes,omitempty"`
	// Provisioned is what its first node was given, and GangCPUs what all of a gang's were.
	Provisioned events.Resources `json:"provisioned,omitzero"`
	GangCPUs    int              `json:"gang_cpus,omitempty"`
	// Exit is that of the last attempt, if it ended by itself.
	Exit *events.Exit `json:"exit,omitempty"`
	// WallTime and Usage add up the attempts that have ended.
	WallTime      events.Seconds `json:"wall_time_s,omitempty"`
	Usage         events.Usage   `json:"usage,omitzero"`
	SuspendedTime events.Seconds `json:"suspended_time_s,omitempty"`
	Holds         int            `json:"holds,omitempty"`
	LastHold      *events.Hold   `json:"last_hold,omitempty"`
	// Excused jobs were released though a job that they come after failed.
	Excused      bool   `json:"excused,omitempty"`
	RemoveReason string `json:"remove_reason,omitempty"`
	// LogEntries counts the event log's entries in the Unix second of the last.
	LogSecond  int64 `json:"log_second,omitempty"`
	LogEntries int   `json:"log_entries,omitempty"`
	// Saved has, for each node, the manifest of the files that the next attempt starts from.
	Saved []events.Digest `json:"saved,omitempty"`
	// Setbacks is nil for most jobs: use [Record.Setbacks].
	Setbacks *Setbacks `json:"setbacks,omitempty"`
	// Live is set only in a copy that [Job.Measured] gave.
	Live *Live `json:"-"`
}

// Place is where a node ran, and what it left behind.
type Place struct {
	Host      events.HostName  `json:"host"`
	Slot      events.SlotName  `json:"slot"`
	Artifacts events.Artifacts `json:"artifacts,omitzero"`
	// Paths is set where its outputs may still have to be placed.
	Paths *OutputPaths `json:"paths,omitempty"`
	// Written is the manifest of the outputs that were delivered while others waited on the host, until all are.
	Written events.Digest `json:"written,omitempty"`
}

// History returns a copy of Past, or the zero value where there is none.
func (r *Record) History() Past {
	if r.Past == nil {
		return Past{}
	}
	return *r.Past
}

// Range returns the jobs that the record stands for.
func (r *Record) Range() events.JobRange { return events.JobRange{Job: r.ID, Count: r.Count} }

// Last returns the id of the last of them.
func (r *Record) Last() events.JobID {
	return events.JobID{Cluster: r.ID.Cluster, Proc: r.ID.Proc + r.Count - 1}
}

// One returns the record of one of them.
func (r *Record) One(proc int) Record {
	one := *r
	one.ID.Proc, one.Count = proc, 1
	return one
}

// Succeeded reports whether the jobs completed with exit code 0.
func (r *Record) Succeeded() bool {
	return r.State == events.Completed && r.Past.Exit.Succeeded()
}

// LeftInQueue reports whether the job has completed, and its leave_in_queue is true.
func (r *Record) LeftInQueue(now time.Time, expressions *Expressions) bool {
	if r.State != events.Completed {
		return false
	}
	leave := r.Spec.Get().LeaveInQueue
	return leave != "" && r.Ad(now, expressions).Eval(leave).IsTrue()
}

// revise gives the record a Past of its own to change.
func (r *Record) revise() *Past {
	past := r.History()
	r.Past = &past
	return r.Past
}
