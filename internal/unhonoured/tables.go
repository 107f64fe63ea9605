package unhonoured

const (
	off = "false f no 0"
	on  = "true t yes 1"
)

// withoutEffect are the commands without which the job still gives the same result.
func withoutEffect() []family {
	return []family{
		{"email_attributes+EmailAttributes", "", "a mail is about a whole cluster, and lists no attributes"},
		{"stream_input+StreamIn", off, "the input is there whole when the job starts"},
		{"dont_encrypt_input_files+DontEncryptInputFiles dont_encrypt_output_files+DontEncryptOutputFiles", "",
			"all files are encrypted in transit if the pool uses TLS"},
		{"keep_claim_idle+KeepClaimIdle next_job_start_delay+NextJobStartDelay", "0", "each start is decided afresh"},
		{"job_lease_duration+JobLeaseDuration", "", "the pool sets the lease"},
		{"periodic_vacate_reason+PeriodicVacateReason periodic_vacate_subcode+PeriodicVacateSubCode", "", "the reason quotes periodic_vacate"},
		{"deferral_prep_time+DeferralPrepTime cron_prep_time+CronPrepTime", "0", "a job takes no slot before its time"},
		{"+PreJobPrio1 +PreJobPrio2 +PostJobPrio1 +PostJobPrio2", "0", "priority alone orders your jobs"},
		{"+OtherJobRemoveRequirements", "", "removing a job removes no other, except that a workflow takes its nodes along"},
		{"image_size disk_usage memory_usage", "", "use request_memory and request_disk"},
		{"retry_request_disk", "", "a job is never evicted for its use of disk"},
		{"coresize+CoreSize core_size stack_size+StackSize", "", "a job gets the agent's resource limits"},
		{"job_ad_information_attrs+JobAdInformationAttrs ulog_execute_attrs+UlogExecuteEventAttrs submit_event_notes+SubmitEventNotes " +
			"submit_event_user_notes+SubmitEventUserNotes submit_event_notes_attrs dagman_log+DAGManNodesLog", "",
			"the job log has only the standard events"},
		{"manifest+JobManifestDesired manifest_dir+JobManifestDir starter_debug+JobStarterDebug starter_log+JobStarterLog " +
			"load_profile+LoadProfile rendezvousdir jobset+JobSetName", off, "Roost has no such feature"},
		{"container_is_common+ContainerIsCommon", "", "each host keeps the images that it has used"},
		{"jar_files+JarFiles java_vm_args+JavaVMArgs java_vm_arguments+JavaVMArguments " +
			"batch_queue batch_project batch_runtime batch_extra_submit_args", "",
			"it belongs to a universe that Roost does not have"},
		{"delegate_job_gsi_credentials_lifetime+DelegateJobGSICredentialsLifetime", "",
			"it refines a command that Roost refuses"},
	}
}

// refused are the commands without which a result could change, data be lost or access be opened.
func refused() []family {
	return []family{
		{"docker_network_type+DockerNetworkType", "host", "a container has its host's network"},
		{"container_service_names+ContainerServiceNames", "", "a container has its host's network, so no port is mapped; let the job choose a free one"},
		{"docker_send_credentials+DockerSendCredentials", off, "log in to the registry in your home directory on the hosts"},
		{"mount_under_scratch+MountUnderScratch", "/tmp /var/tmp /tmp,/var/tmp /var/tmp,/tmp", "a container has /tmp and /var/tmp in its scratch directory, and no others"},
		{"grid_resource+GridResource", "", "Roost does not pass jobs to other systems"},
		{"skip_if_dataflow+SkipIfDataflow", off, "Roost would run the job"},
		{"noop_job_exit_signal+NoopJobExitSignal", "0", "use noop_job_exit_code"},
		{"match_list_length+LastMatchListLength", "0", "requirements would find no LastMatchName"},
		{"+TimerRemove", "", "use periodic_remove"},
		{"+PreCmd +PostCmd", "", "let the executable run it"},

		{"checkpoint_destination+CheckpointDestination", "", "the pool keeps checkpoints itself"},
		{"+SuccessCheckpointExitSignal +CheckpointExitSignal +CheckpointSig", "", "no signal asks for a checkpoint or marks one; use checkpoint_exit_code"},
		{"+WantCheckpointSignal +SuccessCheckpointExitBySignal +CheckpointExitBySignal", off, "no signal asks for a checkpoint or marks one; use checkpoint_exit_code"},
		{"transfer_input+TransferIn transfer_output+TransferOut transfer_error+TransferErr", on,
			"the path would be the submit machine's; let the job open the host's file itself"},
		{"copy_to_spool", off, "a waiting job can see a change to its executable; give each version a name of its own"},
		{"output_directory+OutputDirectory", "", "use initialdir or transfer_output_remaps"},
		{"remote_initialdir+RemoteIwd", "", "use initialdir"},
		{"+SpoolOnEvict", on, "an evicted job's files stay in the pool, for its next attempt"},
		{"transfer_plugins+TransferPlugins", "", "Roost transfers files, and http, https and file URLs"},

		{"x509userproxy+X509UserProxy use_x509userproxy use_scitokens use_scitoken scitokens_file+ScitokensFile use_oauth_services+OAuthServicesNeeded", off,
			"Roost hands no credentials to jobs; send the file with transfer_input_files"},
		{"encrypt_input_files+EncryptInputFiles encrypt_output_files+EncryptOutputFiles", "",
			"files are encrypted in transit only if the whole pool uses TLS; make sure of that, and leave this out"},
		{"encrypt_execute_directory+EncryptExecuteDirectory", off, "Roost does not encrypt scratch directories"},
		{"want_job_networking+WantJobNetworking", on, "Roost cannot cut a job off from the network"},
		{"+RequestedChroot", "", "the job would see all of the host's files"},
		{"run_as_owner+RunAsOwner", on, "the job would have its owner's rights"},
		{"primary_unix_group+PrimaryUnixGroup", "", "a job has its owner's groups"},
		{"tool_daemon_cmd+ToolDaemonCmd suspend_job_at_exec+SuspendJobAtExec parallel_script_shadow+ParallelScriptShadow " +
			"parallel_script_starter+ParallelScriptStarter on_evict_checks+OnEvictChecks +HookKeyword", off, "Roost has no such feature"},
	}
}
