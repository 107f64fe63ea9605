package config

import (
	"path"
	"slices"
	"strings"
)

// unhonoured is settings of HTCondor's that Roost does not follow, and without
// which a job's result could change, data be lost or access be opened. Any other
// setting that nothing reads only draws a warning.
type unhonoured struct {
	// names have blanks between them, and * for any text.
	names string
	// harmless are the values, in lower case, that ask for what Roost does anyway.
	harmless string
	instead  string
}

const (
	isOff = "false f no 0"
	isOn  = "true t yes 1"
)

// unhonouredOnHosts keep an agent from starting.
func unhonouredOnHosts() []unhonoured {
	return []unhonoured{
		{"USER_JOB_WRAPPER *_HOOK_PREPARE_JOB* *_HOOK_JOB_EXIT *_HOOK_FETCH_WORK", "", "jobs would run without it; let their executables call it"},
		{"STARTER_JOB_ENVIRONMENT", "", "jobs would lack these variables; set them in submit files"},
		{"JOB_INHERITS_STARTER_ENVIRONMENT", isOff, "a job inherits nothing from the agent; set the variables in submit files"},
		{"SINGULARITY_JOB NAMED_CHROOT MOUNT_UNDER_SCRATCH USE_PID_NAMESPACES NO_JOB_NETWORKING", isOff, "jobs would see the whole host and its network"},
		{"ENCRYPT_EXECUTE_DIRECTORY", isOff, "put EXECUTE on an encrypted filesystem"},
		{"DISABLE_SETUID", isOff, "jobs could run setuid programs; set NoNewPrivileges on the unit that runs them"},
		{"SLOT*_USER", "", "jobs would run with their owners' rights"},
		{"STARTER_ALLOW_RUNAS_OWNER", isOn, "jobs would run with their owners' rights"},
		{"STARTER_RLIMIT_AS", "0", "jobs are held to their request_memory"},
		{"STARTD_ENFORCE_DISK_LIMITS", isOff, "use POLICY : Hold_If_Disk_Exceeded"},
		{"SLOT*_EXECUTE", "", "all slots use EXECUTE"},
	}
}

// unhonouredInPools keep a server from starting.
func unhonouredInPools() []unhonoured {
	return []unhonoured{
		{"APPEND_REQUIREMENTS APPEND_REQ_*", "true", "jobs would run on the hosts that it rules out; put it in those hosts' START"},
		{"NEGOTIATOR_SLOT_CONSTRAINT NEGOTIATOR_JOB_CONSTRAINT NEGOTIATOR_SUBMITTER_CONSTRAINT", "true", "what it rules out would be matched; put it in hosts' START"},
		{"ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY", isOff, "any user could submit; list them in ALLOW_WRITE"},
		{"LIMIT_DIRECTORY_ACCESS", "", "a job's files could be wherever its owner has rights"},
		{"DEFAULT_UNIVERSE", "vanilla 5", "name the universe in submit files"},
		{"START_VANILLA_UNIVERSE START_LOCAL_UNIVERSE START_SCHEDULER_UNIVERSE", isOn, "what it rules out would run; use a SUBMIT_REQUIREMENT_<name>, or hosts' START"},
		{"SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES", "if_needed", "jobs would use their files in place; set should_transfer_files in submit files"},
		{"MODIFY_REQUEST_EXPR_*", "", "jobs would get only what they ask for; write a JOB_TRANSFORM_<name>"},
		{"SUBMIT_ALLOW_GETENV", isOn, "getenv would still work"},
		{"SYSTEM_ON_EXIT_HOLD SYSTEM_PERIODIC_VACATE", isOff, "use SYSTEM_PERIODIC_HOLD, or on_exit_hold in submit files"},
		{"SYSTEM_ON_EXIT_REMOVE", isOn, "use on_exit_remove in submit files"},
		{"DAGMAN_MAX_JOBS_SUBMITTED", "0", "use MAXJOBS in the DAG, or --max-jobs"},
		{"DAGMAN_ALWAYS_RUN_POST DAGMAN_DEFAULT_APPEND_VARS", isOff, "use condor_submit_dag -AlwaysRunPost, or VARS with APPEND"},
		{"DAGMAN_MAX_PRE_SCRIPTS DAGMAN_MAX_POST_SCRIPTS", "20", "20 would run at once; use condor_submit_dag -maxpre or -maxpost"},
		{"DAGMAN_CONFIG_FILE DAGMAN_INSERT_SUB_FILE", "", "workflows would run without that file's lines"},
		{"DAGMAN_AUTO_RESCUE", isOn, "a DAG would resume; submit it with --force"},
	}
}

// refuse fails at the first setting that asks for one of them.
func (v *view) refuse(settings []unhonoured) {
	patterns := map[string]unhonoured{}
	for _, s := range settings {
		for pattern := range strings.FieldsSeq(s.names) {
			patterns[pattern] = s
		}
	}
	for def := range v.table.All() {
		_, name := splitSubsystem(strings.ToUpper(def.Name))
		for pattern, s := range patterns {
			if matches, _ := path.Match(pattern, name); !matches || def.Pos.File == predefined {
				continue
			}
			value, err := v.table.Value(def)
			v.keep(err)
			if value = strings.ToLower(strings.Trim(value, "\" \t")); value != "" && !slices.Contains(strings.Fields(s.harmless), value) {
				v.failf(def, "not supported; %s", s.instead)
			}
		}
	}
}
