package events

import "time"

// Universe is how a job runs.
type Universe string

// The universes.
const (
	// Vanilla is one process on one slot. It is the default.
	Vanilla Universe = "vanilla"
	// Parallel is a gang of nodes that start together.
	Parallel Universe = "parallel"
	// Local runs beside the submitter's files and takes no slot. It is for
	// light jobs that steer others, such as a workflow.
	Local Universe = "local"
)

// AgentProgram is the executable by which a local job names the roost binary of the agent that runs it.
const AgentProgram = "roost"

// WorkflowAttribute has the cluster of the workflow that submitted a job. Removing
// that workflow's job removes its owner's jobs that name it.
const WorkflowAttribute = "DAGManJobId"

// TransferMode says when a job's files travel to its host.
type TransferMode string

// The transfer modes.
const (
	// TransferIfNeeded uses files in place on hosts in the submitter's
	// filesystem domain, and sends them to other hosts. It is the default.
	TransferIfNeeded TransferMode = "if_needed"
	// TransferAlways runs the job in its scratch directory on every host.
	TransferAlways TransferMode = "yes"
	// TransferNever runs the job only in the submitter's filesystem domain.
	TransferNever TransferMode = "no"
)

// OutputTime says when the files of a job that runs on copies leave its host.
type OutputTime string

// The times.
const (
	// OutputOnExit returns them when the job exits, with any code. It is the default.
	OutputOnExit OutputTime = "on_exit"
	// OutputOnExitOrEvict also keeps those of an evicted job for its next attempt.
	OutputOnExitOrEvict OutputTime = "on_exit_or_evict"
	// OutputOnSuccess returns only what it printed from a job that fails.
	OutputOnSuccess OutputTime = "on_success"
)

// JobSpec describes Count like jobs. Only Executable is required, and a zero
// field means its default. $(Cluster), $(Process) and $(Node) expand in
// arguments, environment values and paths. Each field has a row in fields.go.
type JobSpec struct {
	Executable  string            `json:"executable,omitempty" doc:"The program. It is never passed through a shell."`
	Arguments   []string          `json:"arguments,omitempty"`
	Environment map[string]string `json:"environment,omitempty" doc:"Shown only to the owner and admins."`
	InitialDir  string            `json:"initial_dir,omitempty" doc:"Without it, the job runs in its scratch directory."`
	Input       string            `json:"input,omitempty"`
	Output      string            `json:"output,omitempty"`
	Error       string            `json:"error,omitempty"`
	Log         string            `json:"log,omitempty" doc:"A job event log, in HTCondor's format."`
	Umask       Umask             `json:"umask,omitempty" doc:"In octal, such as 027: for the job, and the files that are made for it. The default is the agent's."`
	LogXML      bool              `json:"log_xml,omitempty" doc:"Write the job event log as XML."`

	Count        int      `json:"count,omitempty" doc:"Like jobs in the cluster. The default is 1."`
	Universe     Universe `json:"universe,omitempty" doc:"vanilla (the default), parallel or local."`
	MachineCount int      `json:"machine_count,omitempty" doc:"The nodes of a parallel job."`

	ProcessOffset int `json:"process_offset,omitempty" doc:"Added to the job's number in $(Process) and ROOST_PROCESS. A rerun sets it."`

	RequestCPUs   int                    `json:"request_cpus,omitempty" doc:"For each node. The default is 1."`
	RequestMemory Megabytes              `json:"request_memory_mb,omitempty" doc:"For each node. The default is 128."`
	RequestDisk   Kilobytes              `json:"request_disk_kb,omitempty"`
	RequestGPUs   int                    `json:"request_gpus,omitempty"`
	Resources     map[ResourceName]int64 `json:"resources,omitempty" doc:"For each node, how many of each resource that hosts define with MACHINE_RESOURCE_<name>."`
	// A request's expression takes the place of its number. It reads the job's
	// own attributes, and is evaluated again for each attempt.
	RequestCPUsExpr    Expression  `json:"request_cpus_expr,omitempty"`
	RequestMemoryExpr  Expression  `json:"request_memory_expr,omitempty"`
	RequestDiskExpr    Expression  `json:"request_disk_expr,omitempty"`
	RequestGPUsExpr    Expression  `json:"request_gpus_expr,omitempty"`
	RetryRequestMemory []Megabytes `json:"retry_request_memory_mb,omitempty" doc:"Larger requests to try in turn when the job goes over its memory."`

	Requirements      Expression            `json:"requirements,omitempty"`
	Rank              Expression            `json:"rank,omitempty"`
	Attributes        map[string]Expression `json:"attributes,omitempty"`
	ConcurrencyLimits map[LimitName]Amount  `json:"concurrency_limits,omitempty"`

	RequireGPUs           Expression `json:"require_gpus,omitempty" doc:"What each of the job's GPUs must meet, such as Capability >= 8.0 && GlobalMemoryMb >= 40000."`
	ConcurrencyLimitsExpr Expression `json:"concurrency_limits_expr,omitempty" doc:"Reads the slot, and gives a string that names further limits, such as strcat(\"net_\", TARGET.Network)."`
	OneSchedulingGroup    bool       `json:"one_scheduling_group,omitempty" doc:"All nodes of a parallel job are on hosts of one ParallelSchedulingGroup."`

	Priority        int      `json:"priority,omitempty" doc:"Orders one user's jobs, highest first."`
	AccountingGroup UserName `json:"accounting_group,omitempty" doc:"The account that fair share charges, in place of the owner."`
	BatchName       string   `json:"batch_name,omitempty"`
	Hold            bool     `json:"hold,omitempty"`
	Owner           UserName `json:"owner,omitempty" doc:"Only admins may name another user."`
	After           []Target `json:"after,omitempty" doc:"Jobs or clusters that must succeed first."`
	AfterAny        []Target `json:"after_any,omitempty" doc:"Jobs or clusters that must finish first, in whatever way."`
	MaxRunning      int      `json:"max_running,omitempty" doc:"Only this many of the cluster's unfinished jobs, the first by id, may run. A held one keeps its place."`
	MaxIdle         int      `json:"max_idle,omitempty" doc:"The cluster's jobs are admitted by id, while fewer than this many of the admitted are idle or held."`

	Noop         bool `json:"noop,omitempty" doc:"The job completes without running, as soon as it could be queued."`
	NoopExitCode int  `json:"noop_exit_code,omitempty" doc:"The exit code that it then has."`

	NotBefore      time.Time `json:"not_before,omitzero" doc:"The job waits for this time, and holds no slot meanwhile."`
	DeferralWindow Seconds   `json:"deferral_window_s,omitempty" doc:"The job is held in place of a start that is more than this after not_before. The default is no limit."`

	// A job with any of these five waits for their next due time. Each is as in a crontab, and empty is *.
	CronMinute     string `json:"cron_minute,omitempty" doc:"With any of the five cron parts, the job waits for its next due time, and again each time that on_exit_remove keeps it."`
	CronHour       string `json:"cron_hour,omitempty"`
	CronDayOfMonth string `json:"cron_day_of_month,omitempty"`
	CronMonth      string `json:"cron_month,omitempty"`
	CronDayOfWeek  string `json:"cron_day_of_week,omitempty"`
	CronTimeZone   string `json:"cron_time_zone,omitempty" doc:"Such as Europe/Paris. The default is UTC."`

	CheckpointExitCode      int      `json:"checkpoint_exit_code,omitempty" doc:"On this exit the job's files are stored as its checkpoint, and its program starts again."`
	TransferCheckpointFiles []string `json:"transfer_checkpoint_files,omitempty" doc:"The default is its new top-level files, and its listed outputs."`
	AppendOutput            bool     `json:"append_output,omitempty" doc:"A later attempt adds to stdout and stderr, as it always does with checkpoint_exit_code."`

	EstimatedRuntime       Seconds `json:"estimated_runtime_s,omitempty" doc:"A hint for backfill."`
	AllowedExecuteDuration Seconds `json:"allowed_execute_duration_s,omitempty" doc:"A hard limit, past which the job is held."`

	MaxRetries      int        `json:"max_retries,omitempty" doc:"How often a job that fails runs again."`
	SuccessExitCode int        `json:"success_exit_code,omitempty" doc:"The exit code that ends retries."`
	RetryUntil      Expression `json:"retry_until,omitempty" doc:"Ends retries early when it is true."`

	// As in HTCondor, the attributes PeriodicHoldReason, PeriodicHoldSubCode,
	// OnExitHoldReason and OnExitHoldSubCode describe a hold that these cause.
	PeriodicHold    Expression `json:"periodic_hold,omitempty"`
	PeriodicRelease Expression `json:"periodic_release,omitempty"`
	PeriodicRemove  Expression `json:"periodic_remove,omitempty"`
	PeriodicVacate  Expression `json:"periodic_vacate,omitempty" doc:"Evicts the running job, which is queued again."`
	OnExitHold      Expression `json:"on_exit_hold,omitempty"`
	OnExitRemove    Expression `json:"on_exit_remove,omitempty"`
	LeaveInQueue    Expression `json:"leave_in_queue,omitempty" doc:"While it is true, condor_q still lists the finished job."`

	KillSignal       int     `json:"kill_signal,omitempty" doc:"Asks the job to stop. The default is SIGTERM."`
	RemoveKillSignal int     `json:"remove_kill_signal,omitempty" doc:"Takes the place of kill_signal when the job is removed."`
	HoldKillSignal   int     `json:"hold_kill_signal,omitempty" doc:"Takes the place of kill_signal when the job is held."`
	MaxVacateTime    Seconds `json:"max_vacate_time_s,omitempty" doc:"The time from that signal to SIGKILL, if less than the host's."`

	ShouldTransferFiles   TransferMode      `json:"should_transfer_files,omitempty" doc:"if_needed (the default), yes or no."`
	WhenToTransferOutput  OutputTime        `json:"when_to_transfer_output,omitempty" doc:"on_exit (the default), on_exit_or_evict or on_success."`
	ExecutableOnHost      bool              `json:"executable_on_host,omitempty" doc:"The executable is never transferred."`
	TransferInputFiles    []string          `json:"transfer_input_files,omitempty"`
	TransferOutputFiles   []string          `json:"transfer_output_files,omitempty"`
	NoOutputFiles         bool              `json:"no_output_files,omitempty" doc:"Bring no files back. Otherwise an empty transfer_output_files means every new file."`
	TransferOutputRemaps  map[string]string `json:"transfer_output_remaps,omitempty"`
	PreserveRelativePaths bool              `json:"preserve_relative_paths,omitempty"`
	OutputDestination     string            `json:"output_destination,omitempty" doc:"An http, https or file URL, below which the job's host puts its outputs."`
	StreamOutput          bool              `json:"stream_output,omitempty" doc:"A job that runs on copies has its output file written as it prints."`
	StreamError           bool              `json:"stream_error,omitempty"`
	MaxTransferInput      Megabytes         `json:"max_transfer_input_mb,omitempty" doc:"A job with more input is held. 0 or -1 is no limit."`
	MaxTransferOutput     Megabytes         `json:"max_transfer_output_mb,omitempty" doc:"A node that sends back more, stdout and stderr included, holds the job."`
	Inputs                Digest            `json:"inputs,omitempty" doc:"The manifest of the uploaded input files."`
	SubmitHost            string            `json:"submit_host,omitempty" doc:"The machine on which the paths were written."`
	FilesystemDomain      string            `json:"filesystem_domain,omitempty" doc:"Where the paths are valid. The default is that of submit_host, or everywhere."`

	Interactive  Interaction  `json:"interactive,omitempty" doc:"stdin or tty. The job starts once a client attaches, runs only once, and is removed if that client is lost."`
	Notification Notification `json:"notification,omitempty" doc:"never, always, complete or error. A cluster's jobs share one mail."`
	NotifyUser   string       `json:"notify_user,omitempty" doc:"The addresses for that mail. The default is the owner's."`

	ContainerImage      string     `json:"container_image,omitempty" doc:"Runs the job in this image: docker://NAME[:TAG], oras://…, library://…, or the path of a .sif file or a directory. With it, executable may be left out."`
	ContainerOnHost     bool       `json:"container_on_host,omitempty" doc:"An image at a path is never transferred."`
	ContainerEntrypoint bool       `json:"container_entrypoint,omitempty" doc:"The image's entrypoint runs, with the executable as its first argument."`
	ContainerTargetDir  string     `json:"container_target_dir,omitempty" doc:"Where the container has the scratch directory. The default is its path on the host."`
	ContainerPull       PullPolicy `json:"container_pull,omitempty" doc:"When a host fetches an image that it has: newer (the default), always or missing."`

	SubmitMacros bool `json:"submit_macros,omitempty" doc:"As in a submit file, $(Cluster) expands in all text, and $$(Name) expands from the slot when the job starts."`
	APIAccess    bool `json:"api_access,omitempty" doc:"The job gets ROOST_URL and a ROOST_TOKEN that acts as its owner while it runs."`
	WantIOProxy  bool `json:"want_io_proxy,omitempty" doc:"The job has condor_chirp in its PATH, and may set any of its own attributes with it."`
}

// JobEdit changes the fields of a [JobSpec] that it sets.
type JobEdit struct {
	Executable *string   `json:"executable,omitempty"`
	Arguments  *[]string `json:"arguments,omitempty"`
	InitialDir *string   `json:"initial_dir,omitempty"`
	Input      *string   `json:"input,omitempty"`
	Output     *string   `json:"output,omitempty"`
	Error      *string   `json:"error,omitempty"`

	MachineCount      *int                   `json:"machine_count,omitempty"`
	RequestCPUs       *int                   `json:"request_cpus,omitempty"`
	RequestMemory     *Megabytes             `json:"request_memory_mb,omitempty"`
	RequestDisk       *Kilobytes             `json:"request_disk_kb,omitempty"`
	RequestGPUs       *int                   `json:"request_gpus,omitempty"`
	RequestCPUsExpr   *Expression            `json:"request_cpus_expr,omitempty"`
	RequestMemoryExpr *Expression            `json:"request_memory_expr,omitempty"`
	RequestDiskExpr   *Expression            `json:"request_disk_expr,omitempty"`
	RequestGPUsExpr   *Expression            `json:"request_gpus_expr,omitempty"`
	Resources         map[ResourceName]int64 `json:"resources,omitempty" doc:"Merged by name. 0 withdraws a request."`

	Requirements      *Expression           `json:"requirements,omitempty"`
	Rank              *Expression           `json:"rank,omitempty"`
	Attributes        map[string]Expression `json:"attributes,omitempty" doc:"Merged by name. An empty expression deletes the attribute."`
	ConcurrencyLimits *map[LimitName]Amount `json:"concurrency_limits,omitempty"`

	RequireGPUs           *Expression `json:"require_gpus,omitempty"`
	ConcurrencyLimitsExpr *Expression `json:"concurrency_limits_expr,omitempty"`
	OneSchedulingGroup    *bool       `json:"one_scheduling_group,omitempty"`

	Priority               *int      `json:"priority,omitempty"`
	AccountingGroup        *UserName `json:"accounting_group,omitempty"`
	BatchName              *string   `json:"batch_name,omitempty"`
	EstimatedRuntime       *Seconds  `json:"estimated_runtime_s,omitempty"`
	AllowedExecuteDuration *Seconds  `json:"allowed_execute_duration_s,omitempty"`
	MaxRetries             *int      `json:"max_retries,omitempty"`

	NotBefore      *time.Time `json:"not_before,omitempty"`
	DeferralWindow *Seconds   `json:"deferral_window_s,omitempty"`

	CronMinute     *string `json:"cron_minute,omitempty"`
	CronHour       *string `json:"cron_hour,omitempty"`
	CronDayOfMonth *string `json:"cron_day_of_month,omitempty"`
	CronMonth      *string `json:"cron_month,omitempty"`
	CronDayOfWeek  *string `json:"cron_day_of_week,omitempty"`
	CronTimeZone   *string `json:"cron_time_zone,omitempty"`

	MaxTransferInput  *Megabytes `json:"max_transfer_input_mb,omitempty"`
	MaxTransferOutput *Megabytes `json:"max_transfer_output_mb,omitempty"`

	PeriodicHold    *Expression `json:"periodic_hold,omitempty"`
	PeriodicRelease *Expression `json:"periodic_release,omitempty"`
	PeriodicRemove  *Expression `json:"periodic_remove,omitempty"`
	PeriodicVacate  *Expression `json:"periodic_vacate,omitempty"`
	OnExitHold      *Expression `json:"on_exit_hold,omitempty"`
	OnExitRemove    *Expression `json:"on_exit_remove,omitempty"`
	LeaveInQueue    *Expression `json:"leave_in_queue,omitempty"`

	SuccessExitCode    *int         `json:"success_exit_code,omitempty"`
	RetryUntil         *Expression  `json:"retry_until,omitempty"`
	RetryRequestMemory *[]Megabytes `json:"retry_request_memory_mb,omitempty"`
	KillSignal         *int         `json:"kill_signal,omitempty"`
	MaxVacateTime      *Seconds     `json:"max_vacate_time_s,omitempty"`

	Environment             *map[string]string `json:"environment,omitempty" doc:"Takes the place of the whole environment."`
	ShouldTransferFiles     *TransferMode      `json:"should_transfer_files,omitempty"`
	ContainerImage          *string            `json:"container_image,omitempty"`
	ExecutableOnHost        *bool              `json:"executable_on_host,omitempty"`
	TransferInputFiles      *[]string          `json:"transfer_input_files,omitempty"`
	TransferOutputFiles     *[]string          `json:"transfer_output_files,omitempty"`
	NoOutputFiles           *bool              `json:"no_output_files,omitempty"`
	TransferOutputRemaps    *map[string]string `json:"transfer_output_remaps,omitempty"`
	SubmitMacros            *bool              `json:"submit_macros,omitempty"`
	PreserveRelativePaths   *bool              `json:"preserve_relative_paths,omitempty"`
	OutputDestination       *string            `json:"output_destination,omitempty"`
	TransferCheckpointFiles *[]string          `json:"transfer_checkpoint_files,omitempty"`
}

// ClusterSpec describes one submission, whose jobs may differ.
type ClusterSpec struct {
	// Common holds what all entries share. An entry's own fields win, and
	// its maps are merged over these by key.
	Common JobSpec `json:"common,omitzero" required:"false"`
	// Jobs are numbered in order, each entry taking Count numbers.
	Jobs []JobSpec `json:"jobs"`
	// Gang makes the entries the parts of one parallel job. An entry brings
	// Count times MachineCount nodes, and $(Process) is a part's number.
	Gang bool `json:"gang,omitempty"`
}
