package submitfile

import (
	"errors"
	"slices"
	"strings"
)

// unhonoured is a family of HTCondor's commands that Roost does not follow.
type unhonoured struct {
	// names have blanks between them. One that starts with + is an attribute.
	names string
	// harmless are the values, in lower case, that ask for what Roost does anyway.
	harmless string
	reason   string
}

const off = "false f no 0"

// poolAttributes are set by the pool alone, which refuses a job that brings them.
const poolAttributes = "+MyType +ClusterId +ProcId +TotalSubmitProcs +Owner +User +QDate +Scheduler +FileSystemDomain +In +Out +Err +MinHosts " +
	"+MaxHosts +JobStatus +EnteredCurrentStatus +ServerTime +CompletionDate +HoldReason +HoldReasonCode +HoldReasonSubCode " +
	"+LastHoldReason +LastHoldReasonCode +LastHoldReasonSubCode +RemoveReason +RemoteHost +LastRemoteHost +ShadowBday " +
	"+RemoteWallClockTime +CumulativeSuspensionTime +RemoteUserCpu +RemoteSysCpu +NumJobStarts +NumShadowStarts +JobRunCount " +
	"+NumJobCompletions +NumHolds +JobStartDate +JobCurrentStartDate +JobCurrentStartExecutingDate +ExitBySignal +ExitCode " +
	"+ExitSignal"

// withoutEffect are the commands without which the job still does the same.
func withoutEffect() []unhonoured {
	return []unhonoured{
		{"notification", "never", "Roost sends no mail"},
		{"notify_user email_attributes", "", "Roost sends no mail"},
		{"when_to_transfer_output", "on_exit", "outputs come back when the job exits, and not when it is evicted"},
		{"stream_input stream_output stream_error", off, "roost logs -f follows a running job"},
		{"transfer_input transfer_output transfer_error", "true t yes 1", "the standard streams always use their files"},
		{"erase_output_and_error_on_restart", "true t yes 1", "each attempt writes its output anew"},
		{"max_transfer_input_mb max_transfer_output_mb", "-1", "transfers have no limit for each job"},
		{"encrypt_input_files encrypt_output_files dont_encrypt_input_files dont_encrypt_output_files", "", "all files are encrypted in transit if the pool uses TLS"},
		{"max_materialize max_idle materialize_max_idle", "", "all jobs are queued at once; concurrency_limits caps how many run"},
		{"keep_claim_idle next_job_start_delay", "0", "each start is decided afresh"},
		{"job_lease_duration", "", "the pool sets the lease"},
		{"max_job_retirement_time", "", "the host sets the retirement time"},
		{"want_graceful_removal", "true t yes 1", "a job that is removed always gets kill_sig first"},
		{"remove_kill_sig hold_kill_sig", "", "kill_sig is the one signal that asks a job to stop"},
		{"periodic_vacate", off, "only the host's policy evicts a job"},
		{"image_size disk_usage memory_usage", "", "use request_memory and request_disk"},
		{"retry_request_disk", "", "a job is never evicted for its use of disk"},
		{"coresize core_size stack_size", "", "a job gets the agent's resource limits"},
		{"require_gpus gpus_minimum_capability gpus_maximum_capability gpus_minimum_memory gpus_minimum_runtime cuda_version", "",
			"Roost counts GPUs but does not know their kind; choose hosts with requirements"},
		{"job_machine_attrs job_machine_attrs_history_length match_list_length", "", "the event log records every match"},
		{"job_ad_information_attrs ulog_execute_attrs submit_event_notes submit_event_user_notes submit_event_notes_attrs dagman_log", "",
			"the job log has only the standard events"},
		{"manifest manifest_dir starter_debug starter_log copy_to_spool load_profile want_io_proxy rendezvousdir jobset", off, "Roost has no such feature"},
		{"jar_files java_vm_args java_vm_arguments docker_network_type docker_pull_policy docker_override_entrypoint docker_send_credentials " +
			"container_target_dir container_service_names container_is_common transfer_container mount_under_scratch " +
			"batch_queue batch_project batch_runtime batch_extra_submit_args", "", "it belongs to a universe that Roost does not have"},
		{"deferral_window deferral_prep_time cron_window cron_prep_time noop_job_exit_code noop_job_exit_signal delegate_job_gsi_credentials_lifetime", "",
			"it refines a command that Roost refuses"},
		{poolAttributes, "undefined", "the pool sets this attribute"},
		{"run_as_owner", "true t yes 1", "the agent chooses the account"},
	}
}

// refused are the commands without which the job would do something else.
func refused() []unhonoured {
	return []unhonoured{
		{"container_image docker_image +SingularityImage +ApptainerImage +ContainerImage +DockerImage", "",
			"Roost starts no containers; let the executable start one"},
		{"grid_resource", "", "Roost does not pass jobs to other systems"},
		{"deferral_time cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week", "",
			"Roost does not start jobs by the clock; use hold with periodic_release, or cron"},
		{"noop_job skip_if_dataflow", off, "Roost would run the job"},
		{"checkpoint_exit_code transfer_checkpoint_files checkpoint_destination", "", "Roost does not keep checkpoints"},
		{"output_destination output_directory", "", "use initialdir or transfer_output_remaps"},
		{"remote_initialdir", "", "use initialdir"},
		{"transfer_plugins", "", "Roost transfers only files"},
		{"x509userproxy use_x509userproxy use_scitokens use_scitoken scitokens_file use_oauth_services", off,
			"Roost hands no credentials to jobs; send the file with transfer_input_files"},
		{"concurrency_limits_expr", "", "use concurrency_limits"},
		{"encrypt_execute_directory", off, "Roost does not encrypt scratch directories"},
		{"want_job_networking", "true t yes 1", "Roost cannot cut a job off from the network"},
		{"primary_unix_group", "", "a job has its owner's groups"},
		{"tool_daemon_cmd suspend_job_at_exec parallel_script_shadow parallel_script_starter on_evict_checks", off, "Roost has no such feature"},
	}
}

func unhonouredRules() []rule {
	return slices.Concat(
		rulesFor(withoutEffect(), func(j *job, name, reason string) error {
			j.warn(name, "no effect; "+reason)
			return nil
		}),
		rulesFor(refused(), func(j *job, name, reason string) error {
			return j.fault(name, errors.New("not supported; "+reason))
		}),
	)
}

func rulesFor(families []unhonoured, object func(j *job, name, reason string) error) []rule {
	rules := make([]rule, len(families))
	for i, family := range families {
		r := &rules[i]
		for name := range strings.FieldsSeq(strings.ReplaceAll(family.names, "+", attributePrefix)) {
			r.commands = append(r.commands, command{name: name})
		}
		commands, harmless := r.commands, append(strings.Fields(family.harmless), "", `""`)
		r.unhonoured = true
		r.apply = func(j *job) error {
			for _, c := range commands {
				if slices.Contains(harmless, strings.ToLower(j.value(c.name))) {
					continue
				}
				if err := object(j, c.name, family.reason); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return rules
}
