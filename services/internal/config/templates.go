package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api/classad"
)

const (
	reasonTokens = "Roost authenticates with tokens; see roost token"
	reasonProbes = "the only probes that Roost runs are those of STARTD_CRON"
	reasonRoles  = "the command that is started (roost up, server or agent) decides what runs"
)

// templateGroup is templates that Roost treats alike.
type templateGroup struct {
	names string
	apply func(*view, template) error
}

func templateGroups() []templateGroup {
	return []templateGroup{
		{"FEATURE:PartitionableSlot", partitionableSlot},
		{"FEATURE:StaticSlots", staticSlots},
		{"FEATURE:GPUs", defines("")},                                         // An agent always looks for GPUs.
		{"FEATURE:POLICY_EXPR_FRAGMENTS", defines("PolicyExprFragments = 1")}, // The fragments are predefined.
		{"POLICY:Always_Run_Jobs", defines(alwaysRunJobs)},
		{"POLICY:Desktop POLICY:UWCS_Desktop", desktop},
		{"POLICY:Desktop_Idle", desktopIdle},
		{"POLICY:Desktop_Hours", desktopHours},
		{"FEATURE:UWCS_Desktop_Policy_Values", defines(desktopValues)},
		{"FEATURE:Policy_Hours_To_Start", workingHours},
		{"POLICY:Limit_Job_Runtimes", limitJobRuntimes},
		{"POLICY:Preempt_If", preemptIf},
		{"POLICY:Want_Hold_If", wantHoldIf},
		{"POLICY:Preempt_If_Runtime_Exceeds POLICY:Hold_If_Runtime_Exceeds", runtimeExceeds},
		{"POLICY:Preempt_If_Memory_Exceeded POLICY:Hold_If_Memory_Exceeded",
			exceeded("MEMORY_EXCEEDED", "(MemoryUsage > MY.Memory) =?= true", "102", "memory usage exceeded request_memory")},
		{"POLICY:Preempt_If_Disk_Exceeded POLICY:Hold_If_Disk_Exceeded",
			exceeded("DISK_EXCEEDED", "(DiskUsage > MY.Disk) =?= true", "104", "disk usage exceeded request_disk")},
		{"POLICY:Preempt_If_Cpus_Exceeded POLICY:Hold_If_Cpus_Exceeded",
			exceeded("CPU_EXCEEDED", "(CpusUsage > MY.Cpus + 0.8) =?= true", "101", "CPU usage exceeded request_cpus")},

		{"ROLE:Personal", role("COLLECTOR NEGOTIATOR STARTD SCHEDD")},
		{"ROLE:CentralManager ROLE:get_htcondor_central_manager", role("COLLECTOR NEGOTIATOR")},
		{"ROLE:Submit ROLE:get_htcondor_submit", role("SCHEDD")},
		{"ROLE:Execute ROLE:get_htcondor_execute", role("STARTD")},
		{`FEATURE:Monitor FEATURE:GPUsMonitor FEATURE:Ganglia FEATURE:Adstash FEATURE:Librarian
			FEATURE:ChildCollector FEATURE:JobsHaveInstanceIDs POLICY:Startd_Publish_CpusUsage`,
			noEffect("Roost has its own metrics and event log")},
		{"FEATURE:Remote_Config FEATURE:Remote_Runtime_Config", noEffect("edit the file and send SIGHUP")},
		{"FEATURE:StartdCronPeriodic FEATURE:PeriodicCronHook", probeTemplate(Periodic)},
		{"FEATURE:StartdCronContinuous FEATURE:ContinuousCronHook", probeTemplate(WaitForExit)},
		{"FEATURE:StartdCronOneShot FEATURE:OneShotCronHook", probeTemplate(OneShot)},
		{`FEATURE:ScheddCronOneShot FEATURE:ScheddCronPeriodic FEATURE:ScheddCronContinuous
			FEATURE:CommonCloudAttributesAWS FEATURE:CommonCloudAttributesGoogle`,
			noEffect(reasonProbes)},
		{`FEATURE:KRB FEATURE:OAuth FEATURE:HPC_Annex FEATURE:PelicanCache FEATURE:PelicanRetryPolicy
			FEATURE:ScheddUserMapFile FEATURE:VMware`, noEffect("Roost has no such service")},

		{`FEATURE:AssignAccountingGroup FEATURE:AssignProjectName FEATURE:SetJobAttrFromUserMap
			FEATURE:DefaultCheckpointDestination POLICY:OnlyRegisteredCheckpointDestinations`,
			refuse("Roost has no user maps; write a JOB_TRANSFORM_<name>, or set the value in the submit files")},
	}
}

const alwaysRunJobs = `
START = True
SUSPEND = False
CONTINUE = True
PREEMPT = False
KILL = False
WANT_SUSPEND = False
WANT_VACATE = True
MaxJobRetirementTime = 2147483647
CLAIM_WORKLIFE = 1200
`

func defines(text string) func(*view, template) error {
	return func(v *view, t template) error {
		v.define(text, t.pos)
		return nil
	}
}

func noEffect(reason string) func(*view, template) error {
	return func(v *view, t template) error {
		v.warn(t.pos, fmt.Sprintf("%s has no effect: %s", t, reason))
		return nil
	}
}

func refuse(reason string) func(*view, template) error {
	return func(*view, template) error { return errors.New(reason) }
}

// role keeps DAEMON_LIST right for the files that test it.
func role(daemons string) func(*view, template) error {
	return func(v *view, t template) error {
		v.set("DAEMON_LIST", "$(DAEMON_LIST) "+daemons, t.pos)
		return noEffect(reasonRoles)(v, t)
	}
}

func partitionableSlot(v *view, t template) error {
	return v.defineSlotType(t, "1", t.argsFrom(1, "100%"), true)
}

func staticSlots(v *view, t template) error {
	return v.defineSlotType(t, t.arg(1, "$(NUM_CPUS)"), t.argsFrom(2, ""), false)
}

func (v *view) defineSlotType(t template, count, shares string, partitionable bool) error {
	n, err := v.table.Expand(t.arg(0, "1"), t.pos)
	if n == "" || n[0] == '0' || strings.Trim(n, "0123456789") != "" {
		return errors.Join(err, errors.New("the first argument is the number of a slot type, such as 1"))
	}
	v.set("NUM_SLOTS_TYPE_"+n, count, t.pos)
	v.set("SLOT_TYPE_"+n, shares, t.pos)
	v.set("SLOT_TYPE_"+n+"_PARTITIONABLE", fmt.Sprint(partitionable), t.pos)
	return nil
}

const defaultMaxRuntime = "24 * 3600"

func limitJobRuntimes(v *view, t template) error {
	v.set("MAX_JOB_RUNTIME", t.arg(0, defaultMaxRuntime), t.pos)
	v.set("PREEMPT", `Activity == "Busy" && $(ActivityTimer) > ($(MAX_JOB_RUNTIME))`, t.pos)
	v.set("MaxJobRetirementTime", "($(MAX_JOB_RUNTIME)) + 120", t.pos)
	return nil
}

func runtimeExceeds(v *view, t template) error {
	v.set("MAX_JOB_RUNTIME", t.arg(0, defaultMaxRuntime), t.pos)
	return exceeded("RUNTIME_EXCEEDS", "(time() - JobStart > ($(MAX_JOB_RUNTIME))) =?= true",
		"103", "runtime exceeded maximum ($(MAX_JOB_RUNTIME) seconds)")(v, t)
}

// exceeded preempts or holds, as the template's name says. Files may redefine
// the trigger and its HOLD_REASON_ and HOLD_SUBCODE_ afterwards.
func exceeded(trigger, condition, subcode, reason string) func(*view, template) error {
	return func(v *view, t template) error {
		v.set(trigger, condition, t.pos)
		t.args = []string{trigger, "$(HOLD_SUBCODE_" + trigger + ":" + subcode + ")", "$(HOLD_REASON_" + trigger + ":" + reason + ")"}
		if strings.HasPrefix(strings.ToLower(t.name), "hold") {
			return wantHoldIf(v, t)
		}
		return preemptIf(v, t)
	}
}

// trigger is the expression in the macro that the first argument names.
func (t template) trigger() string { return "(($(" + t.arg(0, "") + ")) =?= true)" }

// preemptIf stops a job at once: it is neither suspended nor left to retire.
func preemptIf(v *view, t template) error {
	if t.arg(0, "") == "" {
		return errors.New("needs the name of a macro that holds the condition")
	}
	v.set("PREEMPT", t.trigger()+" || ($(PREEMPT:false))", t.pos)
	v.set("WANT_SUSPEND", "!"+t.trigger()+" && ($(WANT_SUSPEND:false))", t.pos)
	v.set("MaxJobRetirementTime", "ifThenElse("+t.trigger()+", 0, $(MaxJobRetirementTime:0))", t.pos)
	return nil
}

func wantHoldIf(v *view, t template) error {
	if t.arg(1, "") == "" || t.arg(2, "") == "" {
		return errors.New("needs the name of a macro that holds the condition, a subcode and a reason")
	}
	reason := classad.Quote(strings.Trim(t.argsFrom(2, ""), `"`))
	v.set("WANT_HOLD", t.trigger()+" || ($(WANT_HOLD:false))", t.pos)
	v.set("WANT_HOLD_SUBCODE", "ifThenElse("+t.trigger()+", "+t.arg(1, "")+", $(WANT_HOLD_SUBCODE:undefined))", t.pos)
	v.set("WANT_HOLD_REASON", "ifThenElse("+t.trigger()+", "+reason+", $(WANT_HOLD_REASON:undefined))", t.pos)
	return preemptIf(v, t)
}
