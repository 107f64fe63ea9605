package submitfile

import (
	"errors"
	"strings"

	"github.com/roost-sched/roost/internal/unhonoured"
)

// poolAttributes are set by the pool alone, which refuses a job that brings them.
const poolAttributes = "+MyType +TargetType +ClusterId +ProcId +TotalSubmitProcs +Owner +User +QDate +Scheduler +FileSystemDomain " +
	"+JobStatus +EnteredCurrentStatus +ServerTime +CompletionDate +HoldReason +HoldReasonCode +HoldReasonSubCode " +
	"+LastHoldReason +LastHoldReasonCode +LastHoldReasonSubCode +RemoveReason +RemoteHost +LastRemoteHost +ShadowBday " +
	"+RemoteWallClockTime +CumulativeSuspensionTime +RemoteUserCpu +RemoteSysCpu +NumJobStarts +NumShadowStarts +JobRunCount " +
	"+ExitStatus +GlobalJobId +CurrentHosts +AllRemoteHosts +CpusProvisioned +MemoryProvisioned +DiskProvisioned +GPUsProvisioned " +
	"+LastMatchTime +JobLastStartDate +InitialWaitDuration +CumulativeSlotTime +CommittedTime +CommittedSlotTime " +
	"+CommittedSuspensionTime +LastRemoteWallClockTime +ActivationDuration +CumulativeRemoteUserCpu +CumulativeRemoteSysCpu " +
	"+CpusUsage +BytesSent +BytesRecvd +NumJobMatches +NumHoldsByReason +NumSystemHolds +ReleaseReason +NumVacates " +
	"+NumVacatesByReason +LastVacateTime +VacateReason +VacateReasonCode +TotalSuspensions +LastSuspensionTime " +
	"+JobCoolDownExpiration +NumJobCoolDowns +NumShadowExceptions " +
	"+NumJobCompletions +NumHolds +JobStartDate +JobCurrentStartDate +JobCurrentStartExecutingDate +ExitBySignal +ExitCode " +
	"+ExitSignal"

// unhonouredRules warn of or refuse each command that Roost does not follow. Its
// +Attribute gets the same answer from [job.setAttribute].
func unhonouredRules() (rules []rule) {
	add := func(c command, about unhonoured.Command) {
		rules = append(rules, rule{commands: []command{c}, unhonoured: true, apply: func(j *job) error {
			if b := j.commands[c.name]; about.Asks(b.value) {
				return j.object(b, about)
			}
			return nil
		}})
	}
	for c := range unhonoured.Commands() {
		if c.Name != "" {
			add(command{name: c.Name, aliases: c.Attribute}, c)
		}
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(poolAttributes, "+", attributePrefix)) {
		add(command{name: name}, unhonoured.Command{Reason: "the pool sets this attribute"})
	}
	return rules
}

// object refuses a line, or gives one warning for it.
func (j *job) object(b *binding, c unhonoured.Command) error {
	if c.Refused {
		return b.fault(errors.New(c.Objection()))
	}
	j.warnings.add(b.name, b.from.Pos, "%s: %s", b.line(), c.Objection())
	return nil
}
