package events

// JobSuspending asks a job's hosts to pause its processes, until [JobContinuing] or the end of the attempt.
type JobSuspending struct {
	Job    JobID  `json:"job"`
	Reason string `json:"reason,omitempty"`
	// ByAdmin says that an admin suspended another's job, and that only an admin may continue it.
	ByAdmin bool `json:"by_admin,omitempty"`
}

// Type implements [Data].
func (*JobSuspending) Type() Type { return TypeJobSuspending }

// Jobs implements [AboutJobs].
func (e *JobSuspending) Jobs() JobRange { return JobRange{e.Job, 1} }

func (e *JobSuspending) sentence() string { return because("asked to pause", e.Reason) }

// JobContinuing undoes [JobSuspending].
type JobContinuing struct {
	Job    JobID  `json:"job"`
	Reason string `json:"reason,omitempty"`
}

// Type implements [Data].
func (*JobContinuing) Type() Type { return TypeJobContinuing }

// Jobs implements [AboutJobs].
func (e *JobContinuing) Jobs() JobRange { return JobRange{e.Job, 1} }

func (e *JobContinuing) sentence() string { return because("asked to go on", e.Reason) }
