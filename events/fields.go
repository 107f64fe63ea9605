package events

import (
	"slices"
)

// fields is the table of job fields. Each field of [JobSpec] has one row.
var fields = located(slices.Concat([]Field{
	{Name: "executable", Kind: KindText, Commands: "executable", Attributes: "Cmd", Macros: true, Edit: NextAttempt},
	{Name: "arguments", Kind: KindArguments, Commands: "arguments arguments2", Attributes: "Arguments", Macros: true, Edit: NextAttempt},
	{Name: "environment", Kind: KindEnvironment, Commands: "environment environment2", Attributes: "Environment", Macros: true, Edit: NextAttempt},
	{Name: "initial_dir", Kind: KindText, Commands: "initialdir initial_dir job_iwd", Attributes: "Iwd", Macros: true, Edit: NextAttempt},
	{Name: "input", Kind: KindText, Commands: "input stdin", Attributes: "In", Unset: `"/dev/null"`, Macros: true, Edit: NextAttempt},
	{Name: "output", Kind: KindText, Commands: "output stdout", Attributes: "Out", Unset: `"/dev/null"`, Macros: true, Edit: NextAttempt},
	{Name: "error", Kind: KindText, Commands: "error stderr", Attributes: "Err", Unset: `"/dev/null"`, Macros: true, Edit: NextAttempt},
	{Name: "log", Kind: KindText, Commands: "log", Attributes: "UserLog", Macros: true},
	{Name: "umask", Kind: KindText},
	{Name: "log_xml", Kind: KindBool, Commands: "log_xml", Attributes: "UserLogUseXML"},

	{Name: "count", Kind: KindInteger, Most: MaxClusterJobs},
	{Name: "process_offset", Kind: KindInteger, Most: MaxAmount},
	{Name: "universe", Kind: KindChoice, Choices: "vanilla parallel local", Commands: "universe", Attributes: "JobUniverse"},
	{
		Name: "machine_count", Kind: KindInteger, Least: 1, Most: MaxNodes, Edit: NextAttempt,
		Commands: "machine_count MachineCount node_count NodeCount", Attributes: "MinHosts MaxHosts",
	},
}, requestFields(), []Field{
	{Name: "resources", Kind: KindResources, Most: MaxAmount, Edit: NextAttempt},
	{Name: "retry_request_memory_mb", Kind: KindSizes, Least: 1, Most: MaxAmount, Commands: "retry_request_memory", Edit: NextAttempt},

	{Name: "requirements", Kind: KindExpression, Commands: "requirements", Attributes: "Requirements", Unset: "true", Edit: NextAttempt},
	{Name: "rank", Kind: KindExpression, Commands: "rank preferences", Attributes: "Rank", Unset: "0.0", Edit: NextAttempt},
	{Name: "attributes", Kind: KindAttributes, Edit: AtOnce},
	{Name: "concurrency_limits", Kind: KindLimits, Commands: "concurrency_limits", Attributes: "ConcurrencyLimits", Edit: NextAttempt},
	{Name: "require_gpus", Kind: KindExpression, Commands: "require_gpus", Attributes: "RequireGPUs", Edit: NextAttempt},
	{Name: "concurrency_limits_expr", Kind: KindExpression, Commands: "concurrency_limits_expr", Attributes: "ConcurrencyLimitsExpr", Edit: NextAttempt},
	{Name: "one_scheduling_group", Kind: KindBool, Commands: "want_parallel_scheduling_groups", Attributes: "WantParallelSchedulingGroups", Edit: NextAttempt},

	{Name: "priority", Kind: KindInteger, Commands: "priority prio", Attributes: "JobPrio", Unset: "0", Edit: AtOnce},
	{Name: "accounting_group", Kind: KindUser, Commands: "accounting_group", Attributes: "AcctGroup AccountingGroup", Edit: NextAttempt},
	{Name: "batch_name", Kind: KindLabel, Most: 4096, Commands: "batch_name", Attributes: "JobBatchName", Edit: AtOnce},
	{Name: "hold", Kind: KindBool, Commands: "hold"},
	{Name: "owner", Kind: KindUser},
	{Name: "after", Kind: KindTargets, Commands: "after"},
	{Name: "after_any", Kind: KindTargets, Commands: "after_any"},
	{Name: "max_running", Kind: KindInteger, Least: 1, Most: MaxAmount, Commands: "max_materialize", Attributes: "JobMaterializeLimit"},
	{Name: "max_idle", Kind: KindInteger, Least: 1, Most: MaxAmount, Commands: "max_idle materialize_max_idle", Attributes: "JobMaterializeMaxIdle"},
	{Name: "noop", Kind: KindBool, Commands: "noop_job", Attributes: "IsNoopJob"},
	{Name: "noop_exit_code", Kind: KindInteger, Most: 255, Commands: "noop_job_exit_code", Attributes: "NoopJobExitCode"},
	{Name: "not_before", Kind: KindTime, Most: maxUnixTime, Commands: "deferral_time", Attributes: "DeferralTime", Edit: NextAttempt},
	{Name: "deferral_window_s", Kind: KindSeconds, Most: maxSeconds, Commands: "deferral_window", Attributes: "DeferralWindow", Edit: NextAttempt},
	{Name: "cron_minute", Kind: KindText, Commands: "cron_minute", Attributes: "CronMinute", Edit: NextAttempt},
	{Name: "cron_hour", Kind: KindText, Commands: "cron_hour", Attributes: "CronHour", Edit: NextAttempt},
	{Name: "cron_day_of_month", Kind: KindText, Commands: "cron_day_of_month", Attributes: "CronDayOfMonth", Edit: NextAttempt},
	{Name: "cron_month", Kind: KindText, Commands: "cron_month", Attributes: "CronMonth", Edit: NextAttempt},
	{Name: "cron_day_of_week", Kind: KindText, Commands: "cron_day_of_week", Attributes: "CronDayOfWeek", Edit: NextAttempt},
	{Name: "cron_time_zone", Kind: KindText, Commands: "cron_time_zone", Attributes: "CronTimeZone", Edit: NextAttempt},

	{Name: "checkpoint_exit_code", Kind: KindInteger, Least: 1, Most: 255, Commands: "checkpoint_exit_code", Attributes: "SuccessCheckpointExitCode"},
	{Name: "transfer_checkpoint_files", Kind: KindFiles, Commands: "transfer_checkpoint_files", Attributes: "TransferCheckpoint", Macros: true, Edit: NextAttempt},
	{Name: "append_output", Kind: KindBool, Commands: "erase_output_and_error_on_restart", Attributes: "EraseOutputAndErrorOnRestart"},

	{Name: "estimated_runtime_s", Kind: KindSeconds, Most: maxSeconds, Commands: "estimated_runtime", Edit: NextAttempt},
	{
		Name: "allowed_execute_duration_s", Kind: KindSeconds, Most: maxSeconds, Edit: AtOnce,
		Commands: "allowed_execute_duration", Attributes: "AllowedExecuteDuration AllowedJobDuration",
	},

	{Name: "max_retries", Kind: KindInteger, Most: MaxAmount, Commands: "max_retries", Attributes: "JobMaxRetries", Edit: AtOnce},
	{Name: "success_exit_code", Kind: KindInteger, Most: 255, Commands: "success_exit_code", Attributes: "JobSuccessExitCode", Edit: AtOnce},
	{Name: "retry_until", Kind: KindExpression, Commands: "retry_until", Edit: AtOnce},

	{Name: "periodic_hold", Kind: KindExpression, Commands: "periodic_hold", Attributes: "PeriodicHold", Edit: AtOnce},
	{Name: "periodic_release", Kind: KindExpression, Commands: "periodic_release", Attributes: "PeriodicRelease", Edit: AtOnce},
	{Name: "periodic_remove", Kind: KindExpression, Commands: "periodic_remove", Attributes: "PeriodicRemove", Edit: AtOnce},
	{Name: "periodic_vacate", Kind: KindExpression, Commands: "periodic_vacate", Attributes: "PeriodicVacate", Edit: AtOnce},
	{Name: "on_exit_hold", Kind: KindExpression, Commands: "on_exit_hold", Attributes: "OnExitHold", Edit: AtOnce},
	{Name: "on_exit_remove", Kind: KindExpression, Commands: "on_exit_remove", Attributes: "OnExitRemove", Edit: AtOnce},
	{Name: "leave_in_queue", Kind: KindExpression, Commands: "leave_in_queue", Attributes: "LeaveJobInQueue", Unset: "false", Edit: AtOnce},

	{Name: "kill_signal", Kind: KindSignal, Most: 64, Commands: "kill_sig", Attributes: "KillSig", Edit: NextAttempt},
	{Name: "remove_kill_signal", Kind: KindSignal, Most: 64, Commands: "remove_kill_sig", Attributes: "RemoveKillSig"},
	{Name: "hold_kill_signal", Kind: KindSignal, Most: 64, Commands: "hold_kill_sig", Attributes: "HoldKillSig"},
	{Name: "max_vacate_time_s", Kind: KindSeconds, Most: maxSeconds, Commands: "job_max_vacate_time kill_sig_timeout", Attributes: "JobMaxVacateTime KillSigTimeout", Edit: NextAttempt},

	{
		Name: "should_transfer_files", Kind: KindChoice, Choices: "yes no if_needed", Edit: NextAttempt,
		Commands: "should_transfer_files", Attributes: "ShouldTransferFiles", Unset: `"IF_NEEDED"`,
	},
	{
		Name: "when_to_transfer_output", Kind: KindChoice, Choices: "on_exit on_exit_or_evict on_success",
		Commands: "when_to_transfer_output", Attributes: "WhenToTransferOutput", Unset: `"ON_EXIT"`,
	},
	{Name: "executable_on_host", Kind: KindBool, Commands: "transfer_executable", Attributes: "TransferExecutable", Edit: NextAttempt},
	{Name: "transfer_input_files", Kind: KindFiles, Commands: "transfer_input_files TransferInputFiles", Attributes: "TransferInput", Macros: true, Edit: NextAttempt},
	{Name: "transfer_output_files", Kind: KindFiles, Commands: "transfer_output_files TransferOutputFiles", Attributes: "TransferOutput", Macros: true, Edit: NextAttempt},
	{Name: "no_output_files", Kind: KindBool, InPlaceOf: "transfer_output_files", Edit: NextAttempt},
	{Name: "transfer_output_remaps", Kind: KindRemaps, Commands: "transfer_output_remaps", Attributes: "TransferOutputRemaps", Macros: true, Edit: NextAttempt},
	{Name: "preserve_relative_paths", Kind: KindBool, Commands: "preserve_relative_paths", Attributes: "PreserveRelativePaths", Edit: NextAttempt},
	{Name: "output_destination", Kind: KindText, Commands: "output_destination", Attributes: "OutputDestination", Macros: true, Edit: NextAttempt},
	{Name: "stream_output", Kind: KindBool, Commands: "stream_output", Attributes: "StreamOut", Unset: "false"},
	{Name: "stream_error", Kind: KindBool, Commands: "stream_error", Attributes: "StreamErr", Unset: "false"},
	{
		Name: "max_transfer_input_mb", Kind: KindInteger, Least: -1, Most: MaxAmount, Edit: NextAttempt,
		Commands: "max_transfer_input_mb", Attributes: "MaxTransferInputMB",
	},
	{
		Name: "max_transfer_output_mb", Kind: KindInteger, Least: -1, Most: MaxAmount, Edit: NextAttempt,
		Commands: "max_transfer_output_mb", Attributes: "MaxTransferOutputMB",
	},
	{Name: "inputs", Kind: KindText},
	{Name: "submit_host", Kind: KindText},
	{Name: "filesystem_domain", Kind: KindText, Attributes: "FileSystemDomain"},

	{Name: "interactive", Kind: KindChoice, Choices: "stdin tty", Attributes: "InteractiveJob"},
	{Name: "notification", Kind: KindChoice, Choices: "never always complete error", Commands: "notification", Attributes: "JobNotification"},
	{Name: "notify_user", Kind: KindLabel, Most: 2048, Commands: "notify_user", Attributes: "NotifyUser"},

	{Name: "container_image", Kind: KindText, Commands: "container_image", Attributes: "ContainerImage", Macros: true, Edit: NextAttempt},
	{Name: "container_on_host", Kind: KindBool, Commands: "transfer_container"},
	{Name: "container_entrypoint", Kind: KindBool, Commands: "docker_override_entrypoint"},
	{Name: "container_target_dir", Kind: KindText, Commands: "container_target_dir", Attributes: "ContainerTargetDir"},
	{Name: "container_pull", Kind: KindChoice, Choices: "newer always missing", Commands: "docker_pull_policy", Attributes: "DockerPullPolicy"},

	{Name: "submit_macros", Kind: KindBool, Edit: AtOnce},
	{Name: "api_access", Kind: KindBool, Commands: "api_access"},
	{Name: "want_io_proxy", Kind: KindBool, Commands: "want_io_proxy", Attributes: "WantIOProxy"},
}))

// Limits on a job's fields.
const (
	MaxClusterJobs = 1_000_000
	MaxNodes       = 65_536
	maxSeconds     = 1e9
	// maxUnixTime is far off, and yet below any time of today in milliseconds.
	maxUnixTime = 1e11
)

// requestFields has, for each standard resource, a number and an expression.
func requestFields() (rows []Field) {
	for _, r := range StandardResources() {
		number := Field{
			Name: "request_" + r.Key, Kind: KindInteger, Least: r.Least, Most: MaxAmount,
			Commands: r.Command(), Attributes: "Request" + r.Attribute, Unset: "0", Edit: NextAttempt,
		}
		rows = append(rows, number, Field{Name: r.Command() + "_expr", Kind: KindExpression, InPlaceOf: number.Name, Edit: NextAttempt})
	}
	return rows
}
