package submitfile

import (
	"slices"
	"strconv"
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
	// furtherAttributes override it too, but for those that have a command of their own.
	furtherAttributes string
	// text says that the attribute is a string, which the command takes without quotes.
	text bool
	// quotedAttribute is a second attribute, whose string has the new syntax of
	// arguments without the double quotes around it.
	quotedAttribute string
	// late says that the pool expands $(Cluster) and $(Process) in it.
	late bool
	// yields is for a name that HTCondor leaves free: it is no command in a file that reads it as a macro.
	yields bool
	// field is the one that the command is for, if there is one.
	field *events.Field
}

func (c command) names() []string {
	// Files use these as macros.
	if slices.Contains([]string{"In", "Out", "Err", "MinHosts"}, c.attribute) {
		return strings.Fields(c.name + " " + c.aliases)
	}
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

// honouredRules are applied in order. A field whose command no group takes gets a plain rule.
func honouredRules() []rule {
	groups := slices.Concat(programRules(), fileRules(), queueRules(), policyRules(), gpuRules())
	taken := map[*events.Field]bool{}
	for _, r := range groups {
		for _, c := range r.commands {
			taken[c.field] = true
		}
	}
	for f := range events.Fields() {
		if f.Commands != "" && !taken[f] {
			groups = append(groups, plainRule(f))
		}
	}
	return groups
}

func programRules() []rule {
	arguments, environment := commandOf("arguments"), commandOf("environment")
	arguments.attribute, arguments.quotedAttribute = "Args", arguments.attribute
	environment.attribute, environment.quotedAttribute = "Env", environment.attribute
	return []rule{
		group((*job).applyUniverse,
			commandOf("universe"), commandOf("machine_count"), command{name: "want_parallel_scheduling", attribute: "WantParallelScheduling"}),
		containerRule(),
		required(group((*job).applyProgram, uploaded(commandOf("executable")), commandOf("executable_on_host"), command{name: "shell", late: true})),
		group((*job).applyArguments, arguments),
		group((*job).applyGetenv, command{name: "getenv", aliases: "get_env"}),
		group((*job).applyEnvironment, environment),
	}
}

// uploaded is for files that are sent before the jobs have numbers.
func uploaded(c command) command {
	c.late = false
	return c
}

func fileRules() []rule {
	outputs := commandOf("transfer_output_files")
	outputs.text = false // Its quotes tell an empty list from none.
	return []rule{
		required(group((*job).applyInitialDir, commandOf("initial_dir"))),
		group((*job).applyInputFiles,
			uploaded(commandOf("transfer_input_files")),
			command{name: "transfer_common_input", attribute: "CommonInputFiles", text: true},
			command{name: "public_input_files", attribute: "PublicInputFiles", text: true}),
		group((*job).applyOutputFiles, outputs),
		group((*job).applyOutputTime, commandOf("when_to_transfer_output")),
		group((*job).applyDestination, commandOf("output_destination")),
		checkpointRule(),
		group(func(j *job) error { _, err := optional(j, "skip_filechecks", parseBool); return err }, command{name: "skip_filechecks"}),
	}
}

func queueRules() []rule {
	requests := group((*job).applyRequests,
		commandOf("retry_request_memory_mb"), command{name: "retry_request_memory_increase"}, command{name: "retry_request_memory_max"})
	for _, r := range events.StandardResources() {
		requests.commands = append(requests.commands, commandOf("request_"+r.Key))
	}
	after := plainRule(events.FieldNamed("after"))
	after.commands[0].yields = true
	return []rule{
		requests,
		group((*job).applyAccount,
			commandOf("accounting_group"),
			command{name: "accounting_group_user", attribute: "AcctGroupUser", text: true},
			command{name: "AccountingGroup", attribute: "AccountingGroup", text: true, field: events.FieldNamed("accounting_group")},
			command{name: "nice_user", attribute: "NiceUser"}),
		after,
		group((*job).applyDeferral, commandOf("not_before"), commandOf("deferral_window_s"),
			command{name: "cron_window", attribute: "CronWindow", field: events.FieldNamed("deferral_window_s")}),
		cronRule(),
		attribute("description", "JobDescription", quoteName),
		attribute("project_name", "ProjectName", quoteName),
		attribute("job_machine_attrs", "JobMachineAttrs", quoteName),
		attribute("job_machine_attrs_history_length", "JobMachineAttrsHistoryLength", func(text string) (events.Expression, error) {
			n, err := parseWhole(text, 0)
			return events.Expression(strconv.Itoa(n)), err
		}),
		attribute("batch_id", "JobBatchId", quoteName),
	}
}

func policyRules() []rule {
	duration := commandOf("allowed_execute_duration_s")
	return []rule{
		group((*job).applyDuration, duration, command{name: "allowed_job_duration", attribute: "AllowedJobDuration", field: duration.field}),
		group((*job).applyRetries, commandOf("max_retries"), commandOf("success_exit_code"), commandOf("retry_until")),
		attribute("max_job_retirement_time", "MaxJobRetirementTime", parseExpression),
		group((*job).applyStopping,
			commandOf("remove_kill_signal"), commandOf("max_vacate_time_s"), command{name: "want_graceful_removal", attribute: "WantGracefulRemoval"}),
		attribute("periodic_hold_reason", "PeriodicHoldReason", parseExpression),
		attribute("periodic_hold_subcode", "PeriodicHoldSubCode", parseExpression),
		attribute("on_exit_hold_reason", "OnExitHoldReason", parseExpression),
		attribute("on_exit_hold_subcode", "OnExitHoldSubCode", parseExpression),
	}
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
