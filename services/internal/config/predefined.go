package config

import (
	"fmt"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// predefined is the "file" of the definitions that every configuration starts from.
const predefined = "(predefined)"

// defaults are the values that files build on with $(NAME).
const defaults = `
MINUTE = 60
HOUR = 3600
STANDARD = 1
VANILLA = 5
MPI = 8
VM = 13
IsStandard = (TARGET.JobUniverse == $(STANDARD))
IsVanilla = (TARGET.JobUniverse == $(VANILLA))
IsMPI = (TARGET.JobUniverse == $(MPI))
IsVM = (TARGET.JobUniverse == $(VM))
SmallJob = (TARGET.ImageSize < 15 * 1024)
BigJob = (TARGET.ImageSize >= 50 * 1024)
MediumJob = (!$(SmallJob) && !$(BigJob))
StateTimer = (time() - EnteredCurrentState)
ActivityTimer = (time() - EnteredCurrentActivity)
BackgroundLoad = 0.3
HighLoad = 0.5
StartIdleTime = 15 * $(MINUTE)
ContinueIdleTime = 5 * $(MINUTE)
MaxSuspendTime = 10 * $(MINUTE)
MaxVacateTime = 10 * $(MINUTE)
ActivationTimer = ifThenElse(isUndefined(JobStart), 0, time() - JobStart)
NonCondorLoadAvg = (LoadAvg - CondorLoadAvg)
CpuBusy = ($(NonCondorLoadAvg) >= $(HighLoad))
CpuIdle = ($(NonCondorLoadAvg) <= $(BackgroundLoad))
ConsoleBusy = (ConsoleIdle < $(MINUTE))
KeyboardBusy = (KeyboardIdle < $(MINUTE))
KeyboardNotBusy = (!$(KeyboardBusy))
JustCpu = ($(CpuBusy) && $(KeyboardNotBusy))
MachineBusy = ($(CpuBusy) || $(KeyboardBusy))

START = True
RANK = 0
SUSPEND = False
CONTINUE = True
PREEMPT = False
KILL = False
WANT_SUSPEND = False
WANT_VACATE = True
MachineMaxVacateTime = $(MaxVacateTime)
POLLING_INTERVAL = 1

DETECTED_CORES = $(DETECTED_CPUS)
DETECTED_PHYSICAL_CPUS = $(DETECTED_CPUS)
DETECTED_CPUS_LIMIT = $(DETECTED_CPUS)
NUM_CPUS = $(DETECTED_CPUS_LIMIT)
MEMORY = $(DETECTED_MEMORY)
RESERVED_MEMORY = 0
UID_DOMAIN = $(FULL_HOSTNAME)
FILESYSTEM_DOMAIN = $(FULL_HOSTNAME)
OPSYS = LINUX
UNAME_OPSYS = Linux
IsLinux = true
IsWindows = false
IsMacOS = false

TILDE = /var/lib/condor
RELEASE_DIR = /usr
LOCAL_DIR = $(TILDE)
BIN = $(RELEASE_DIR)/bin
SBIN = $(RELEASE_DIR)/sbin
LIB = $(RELEASE_DIR)/lib
LIBEXEC = $(RELEASE_DIR)/libexec
ETC = $(LOCAL_DIR)
LOG = $(LOCAL_DIR)/log
SPOOL = $(LOCAL_DIR)/spool
EXECUTE = $(LOCAL_DIR)/execute
DAEMON_LIST = MASTER
REQUIRE_LOCAL_CONFIG_FILE = true
LOCAL_CONFIG_DIR_EXCLUDE_REGEXP = ^[.#]|~$|\.(rpmsave|rpmnew|dpkg-old|dpkg-dist|cfsaved|pl|py|sh)$
`

func (v *view) predefine(as subsystem, facts Options, system map[string]string) {
	pos := macro.Pos{File: predefined}
	v.define(defaults, pos)
	short, _, _ := strings.Cut(facts.Hostname, ".")
	for name, value := range system {
		v.set(name, value, pos)
	}
	pool := events.DefaultPoolConfig()
	for name, value := range map[string]string{
		"FULL_HOSTNAME":        facts.Hostname,
		"HOSTNAME":             short,
		"DETECTED_CPUS":        fmt.Sprint(facts.CPUs),
		"DETECTED_MEMORY":      fmt.Sprint(facts.Memory),
		"SUBSYSTEM":            strings.ToUpper(string(as)),
		"SCHEDULING_POLICY":    string(pool.Policy),
		"CLAIM_WORKLIFE":       fmt.Sprint(pool.ClaimWorklife),
		"UNUSED_CLAIM_TIMEOUT": fmt.Sprint(pool.UnusedClaimTimeout),
		"PRIORITY_HALFLIFE":    fmt.Sprint(pool.PriorityHalflife),
		"DEFAULT_PRIO_FACTOR":  fmt.Sprint(pool.DefaultPrioFactor),
		jobLeaseSetting:        fmt.Sprint(pool.JobLease),
	} {
		v.set(name, value, pos)
	}
	for _, name := range subsystems() {
		v.set("Is"+name, fmt.Sprint(name == string(as)), pos)
	}
}

// define sets each NAME = VALUE line of text, all as if written at pos.
func (v *view) define(text string, pos macro.Pos) {
	for line := range strings.Lines(text) {
		if name, raw, ok := strings.Cut(line, "="); ok {
			v.set(strings.TrimSpace(name), strings.TrimSpace(raw), pos)
		}
	}
}
