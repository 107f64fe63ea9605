package submitfile

import (
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
)

// command is a name that has a meaning in a submit file.
type command struct {
	name string
	// aliases are its other names, with blanks between them.
	aliases string
	// attribute is the job attribute that it sets in HTCondor. That name works
	// as the command's, and +Attribute overrides it.
	attribute string
	// text says that the attribute is a string, which the command takes without quotes.
	text bool
	// quotedAttribute is a second attribute, whose string has the new syntax of
	// arguments without the double quotes around it.
	quotedAttribute string
	// late says that the pool expands $(Cluster) and $(Process) in it.
	late bool
	// yields is for a name that HTCondor leaves free: it is no command in a file that reads it as a macro.
	yields bool
}

func (c command) names() []string {
	return strings.Fields(c.name + " " + c.aliases + " " + c.attribute)
}

// rule sets a part of the spec from some commands. It runs again when one of
// them changes, so it must set all of its part, also from empty values.
type rule struct {
	commands []command
	apply    func(*job) error
	// required makes it run even if the file sets none of its commands.
	required bool
	// unhonoured says that it only warns or refuses.
	unhonoured bool
	stale      bool
}

// field makes the rule for a command that sets one field by itself.
func field[T any](c command, parse func(string) (T, error), target func(*events.JobSpec) *T) rule {
	return rule{commands: []command{c}, apply: func(j *job) (err error) {
		*target(&j.spec), err = optional(j, c.name, parse)
		return err
	}}
}

// optional parses a command's value. One that is not set gives the zero value.
func optional[T any](j *job, name string, parse func(string) (T, error)) (value T, err error) {
	if text := j.value(name); text != "" {
		value, err = parse(text)
	}
	return value, j.fault(name, err)
}

func group(apply func(*job) error, commands ...command) rule {
	return rule{commands: commands, apply: apply}
}

func required(r rule) rule {
	r.required = true
	return r
}

// honouredRules are applied in order.
func honouredRules() []rule {
	return slices.Concat(programRules(), fileRules(), matchRules(), queueRules(), policyRules())
}

func programRules() []rule {
	return []rule{
		group((*job).applyUniverse,
			command{name: "universe", attribute: "JobUniverse"},
			command{name: "want_parallel_scheduling", attribute: "WantParallelScheduling"},
			command{name: "machine_count", aliases: "MachineCount node_count NodeCount"}),
		required(group((*job).applyProgram,
			command{name: "executable", attribute: "Cmd", text: true},
			command{name: "shell", late: true},
			command{name: "transfer_executable", attribute: "TransferExecutable"})),
		group((*job).applyArguments, command{name: "arguments", aliases: "arguments2", attribute: "Args", quotedAttribute: "Arguments", text: true, late: true}),
		group((*job).applyGetenv, command{name: "getenv", aliases: "get_env"}),
		group((*job).applyEnvironment, command{name: "environment", aliases: "environment2", attribute: "Env", quotedAttribute: "Environment", text: true, late: true}),
		field(command{name: "kill_sig", attribute: "KillSig", text: true}, parseSignal, func(s *events.JobSpec) *int { return &s.KillSignal }),
		field(command{name: "job_max_vacate_time", aliases: "kill_sig_timeout", attribute: "JobMaxVacateTime"}, parseSeconds,
			func(s *events.JobSpec) *events.Seconds { return &s.MaxVacateTime }),
	}
}

func fileRules() []rule {
	path := func(name, aliases, attribute string) command {
		return command{name: name, aliases: aliases, attribute: attribute, text: true, late: true}
	}
	return []rule{
		required(group((*job).applyInitialDir, path("initialdir", "initial_dir job_iwd", "Iwd"))),
		field(path("input", "stdin", ""), parseText[string], func(s *events.JobSpec) *string { return &s.Input }),
		field(path("output", "stdout", ""), parseText[string], func(s *events.JobSpec) *string { return &s.Output }),
		field(path("error", "stderr", ""), parseText[string], func(s *events.JobSpec) *string { return &s.Error }),
		field(path("log", "", "UserLog"), parseText[string], func(s *events.JobSpec) *string { return &s.Log }),
		field(command{name: "log_xml", attribute: "UserLogUseXML"}, parseBool, func(s *events.JobSpec) *bool { return &s.LogXML }),
		field(command{name: "should_transfer_files", attribute: "ShouldTransferFiles", text: true}, parseTransferMode,
			func(s *events.JobSpec) *events.TransferMode { return &s.ShouldTransferFiles }),
		// Inputs are not late: they are uploaded before the jobs have numbers.
		group((*job).applyInputFiles,
			command{name: "transfer_input_files", aliases: "TransferInputFiles", attribute: "TransferInput", text: true},
			command{name: "transfer_common_input", attribute: "CommonInputFiles", text: true},
			command{name: "public_input_files", attribute: "PublicInputFiles", text: true}),
		group((*job).applyOutputFiles, command{name: "transfer_output_files", aliases: "TransferOutputFiles", attribute: "TransferOutput", late: true}),
		field(command{name: "transfer_output_remaps", attribute: "TransferOutputRemaps", text: true, late: true}, parseRemaps,
			func(s *events.JobSpec) *map[string]string { return &s.TransferOutputRemaps }),
		field(command{name: "preserve_relative_paths", attribute: "PreserveRelativePaths"}, parseBool,
			func(s *events.JobSpec) *bool { return &s.PreserveRelativePaths }),
		group(func(j *job) error { _, err := optional(j, "skip_filechecks", parseBool); return err }, command{name: "skip_filechecks"}),
	}
}

func matchRules() []rule {
	return []rule{
		group((*job).applyRequests,
			command{name: "request_cpus", attribute: "RequestCpus"},
			command{name: "request_memory", attribute: "RequestMemory"},
			command{name: "request_disk", attribute: "RequestDisk"},
			command{name: "request_gpus", attribute: "RequestGPUs"},
			command{name: "retry_request_memory"},
			command{name: "retry_request_memory_increase"},
			command{name: "retry_request_memory_max"}),
		expression("requirements", "Requirements", func(s *events.JobSpec) *events.Expression { return &s.Requirements }),
		field(command{name: "rank", aliases: "preferences", attribute: "Rank"}, parseExpression, func(s *events.JobSpec) *events.Expression { return &s.Rank }),
		field(command{name: "concurrency_limits", attribute: "ConcurrencyLimits", text: true}, parseLimits,
			func(s *events.JobSpec) *map[events.LimitName]events.Amount { return &s.ConcurrencyLimits }),
	}
}

func queueRules() []rule {
	return []rule{
		field(command{name: "priority", aliases: "prio", attribute: "JobPrio"}, parseInteger, func(s *events.JobSpec) *int { return &s.Priority }),
		group((*job).applyAccount,
			command{name: "accounting_group", attribute: "AcctGroup", text: true},
			command{name: "accounting_group_user", attribute: "AcctGroupUser", text: true},
			command{name: "AccountingGroup", attribute: "AccountingGroup", text: true},
			command{name: "nice_user", attribute: "NiceUser"}),
		field(command{name: "batch_name", attribute: "JobBatchName", text: true}, parseName, func(s *events.JobSpec) *string { return &s.BatchName }),
		field(command{name: "hold"}, parseBool, func(s *events.JobSpec) *bool { return &s.Hold }),
		field(command{name: "after", yields: true}, parseTargets, func(s *events.JobSpec) *[]events.Target { return &s.After }),
		field(command{name: "estimated_runtime"}, parseSeconds, func(s *events.JobSpec) *events.Seconds { return &s.EstimatedRuntime }),
		attribute("description", "JobDescription", quoteName),
		attribute("project_name", "ProjectName", quoteName),
		attribute("batch_id", "JobBatchId", quoteName),
	}
}

func policyRules() []rule {
	return []rule{
		group((*job).applyDuration,
			command{name: "allowed_execute_duration", attribute: "AllowedExecuteDuration"},
			command{name: "allowed_job_duration", attribute: "AllowedJobDuration"}),
		group((*job).applyRetries,
			command{name: "max_retries", attribute: "JobMaxRetries"},
			command{name: "success_exit_code", attribute: "JobSuccessExitCode"},
			command{name: "retry_until"}),
		expression("periodic_hold", "PeriodicHold", func(s *events.JobSpec) *events.Expression { return &s.PeriodicHold }),
		expression("periodic_release", "PeriodicRelease", func(s *events.JobSpec) *events.Expression { return &s.PeriodicRelease }),
		expression("periodic_remove", "PeriodicRemove", func(s *events.JobSpec) *events.Expression { return &s.PeriodicRemove }),
		expression("on_exit_hold", "OnExitHold", func(s *events.JobSpec) *events.Expression { return &s.OnExitHold }),
		expression("on_exit_remove", "OnExitRemove", func(s *events.JobSpec) *events.Expression { return &s.OnExitRemove }),
		expression("leave_in_queue", "LeaveJobInQueue", func(s *events.JobSpec) *events.Expression { return &s.LeaveInQueue }),
		attribute("periodic_hold_reason", "PeriodicHoldReason", parseExpression),
		attribute("periodic_hold_subcode", "PeriodicHoldSubCode", parseExpression),
		attribute("on_exit_hold_reason", "OnExitHoldReason", parseExpression),
		attribute("on_exit_hold_subcode", "OnExitHoldSubCode", parseExpression),
	}
}

func expression(name, attribute string, target func(*events.JobSpec) *events.Expression) rule {
	return field(command{name: name, attribute: attribute}, parseExpression, target)
}

// attribute makes the rule for a command that sets a job attribute. The
// attribute's own +Name line, being an ordinary one, takes its place.
func attribute(name, attribute string, parse func(string) (events.Expression, error)) rule {
	return group(func(j *job) error {
		value, err := optional(j, name, parse)
		if _, own := j.attributeNames[strings.ToLower(attribute)]; own || err != nil {
			return err
		}
		if value == "" {
			j.attributes.remove(attribute)
		} else {
			j.attributes.set(attribute, value)
		}
		return nil
	}, command{name: name, aliases: attribute})
}
