package projection

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

func (ad *JobAd) running() bool {
	return ad.record.State == events.Running || ad.record.State == events.Suspended
}

// underWay is false once the processes have exited, while the job's fate is decided.
func (ad *JobAd) underWay() bool { return ad.running() && ad.record.History().Exit == nil }

func stateAttributes() []attribute {
	hold := func(ad *JobAd) events.Hold { return *cmp.Or(ad.record.Hold, &events.Hold{}) }
	return slices.Concat([]attribute{
		integer("JobStatus", func(ad *JobAd) int { return statusNumber(ad.record.State) }),
		integer("EnteredCurrentStatus", func(ad *JobAd) int64 { return ad.record.Since.Unix() }),
		expression("ServerTime", func(*JobAd) events.Expression { return "time()" }),
		expression("GlobalJobId", func(*JobAd) events.Expression { return `strcat("roost#", ClusterId, ".", ProcId, "#", QDate)` }),
		date("CompletionDate", func(ad *JobAd) time.Time { return when(ad.record.State == events.Completed, ad.record.Since) }),
		text("HoldReason", func(ad *JobAd) string { return hold(ad).Reason }),
		nonZero("HoldReasonCode", func(ad *JobAd) events.HoldCode { return hold(ad).Code }),
		value("HoldReasonSubCode", func(ad *JobAd) classad.Value {
			return when(ad.record.Hold != nil, classad.Int(int64(hold(ad).Subcode)))
		}),
		text("RemoveReason", func(ad *JobAd) string { return ad.record.History().RemoveReason }),
	}, placeAttributes(), timeAttributes(), usageAttributes())
}

func placeAttributes() []attribute {
	provisioned := func(name string, get func(*Past) int64) attribute {
		return value(name, func(ad *JobAd) classad.Value {
			past := ad.record.History()
			return when(past.Starts > 0, classad.Int(get(&past)))
		})
	}
	return []attribute{
		text("RemoteHost", func(ad *JobAd) events.SlotName { return when(ad.running(), ad.lastSlot()) }),
		text("LastRemoteHost", func(ad *JobAd) events.SlotName { return when(!ad.running(), ad.lastSlot()) }),
		integer("CurrentHosts", func(ad *JobAd) int { return when(ad.running(), len(ad.record.History().Nodes)) }),
		text("AllRemoteHosts", func(ad *JobAd) string {
			var slots []string
			for _, node := range when(ad.running() && ad.spec.Universe == events.Parallel, ad.record.History().Nodes) {
				slots = append(slots, string(node.Slot))
			}
			return strings.Join(slots, ",")
		}),
		provisioned("CpusProvisioned", func(p *Past) int64 { return int64(p.Provisioned.CPUs) }),
		provisioned("MemoryProvisioned", func(p *Past) int64 { return int64(p.Provisioned.Memory) }),
		provisioned("DiskProvisioned", func(p *Past) int64 { return int64(p.Provisioned.Disk) }),
		provisioned("GPUsProvisioned", func(p *Past) int64 { return int64(p.Provisioned.GPUs) }),
	}
}

func (ad *JobAd) lastSlot() events.SlotName {
	if nodes := ad.record.History().Nodes; len(nodes) > 0 {
		return nodes[0].Slot
	}
	return ""
}

// spent returns the time of all attempts. The current one counts, since that is
// what periodic expressions are written for.
func (ad *JobAd) spent() Spent {
	past := ad.record.History()
	wall := when(ad.underWay(), events.Seconds(max(ad.now.Sub(past.StartedAt).Seconds(), 0)))
	suspended := when(ad.record.State == events.Suspended, events.Seconds(max(ad.now.Sub(ad.record.Since).Seconds(), 0)))
	ongoing := Spent{Wall: wall, Slot: wall * past.weight(), Suspended: suspended}
	return ad.record.Setbacks().Earlier.plus(ad.record.lastSpent()).plus(ongoing)
}

// committed returns the time of the attempts that ended by themselves.
func (ad *JobAd) committed() Spent {
	return ad.record.Setbacks().Committed.plus(when(ad.record.History().Exit != nil, ad.record.lastSpent()))
}

func timeAttributes() []attribute {
	whole := func(s events.Seconds) classad.Value { return classad.Real(math.Floor(float64(s))) }
	started := func(ad *JobAd) time.Time { return ad.record.History().StartedAt }
	lastWall := func(ad *JobAd) classad.Value {
		if ad.underWay() {
			return when(ad.record.History().Starts > 1, whole(ad.record.Setbacks().PreviousWallTime))
		}
		return when(ad.record.History().Starts > 0, whole(ad.record.lastSpent().Wall))
	}
	return []attribute{
		date("JobStartDate", func(ad *JobAd) time.Time { return ad.record.History().FirstStartedAt }),
		date("JobCurrentStartDate", started),
		date("JobCurrentStartExecutingDate", started),
		date("LastMatchTime", started),
		date("JobLastStartDate", func(ad *JobAd) time.Time { return ad.record.Setbacks().PreviousStart }),
		date("ShadowBday", func(ad *JobAd) time.Time { return when(ad.running(), started(ad)) }),
		value("InitialWaitDuration", func(ad *JobAd) classad.Value {
			first := ad.record.History().FirstStartedAt
			return when(!first.IsZero(), classad.Int(first.Unix()-ad.record.Origin.SubmittedAt.Unix()))
		}),
		value("RemoteWallClockTime", func(ad *JobAd) classad.Value { return whole(ad.spent().Wall) }),
		value("CumulativeSlotTime", func(ad *JobAd) classad.Value { return whole(ad.spent().Slot) }),
		integer("CumulativeSuspensionTime", func(ad *JobAd) int64 { return int64(ad.spent().Suspended) }),
		integer("CommittedTime", func(ad *JobAd) int64 { return int64(ad.committed().Wall) }),
		value("CommittedSlotTime", func(ad *JobAd) classad.Value { return whole(ad.committed().Slot) }),
		integer("CommittedSuspensionTime", func(ad *JobAd) int64 { return int64(ad.committed().Suspended) }),
		value("LastRemoteWallClockTime", lastWall),
		value("ActivationDuration", lastWall),
	}
}

func pastAttributes() []attribute {
	exit := func(name string, get func(events.Exit) classad.Value) attribute {
		return value(name, func(ad *JobAd) classad.Value {
			if exit := ad.record.History().Exit; exit != nil {
				return get(*exit)
			}
			return classad.Undefined()
		})
	}
	hostFaults := func(ad *JobAd) int {
		return total(ad.record.Setbacks().Vacates, func(cause events.Cause) bool { return cause == events.CauseHostFault })
	}
	starts := func(ad *JobAd) int { return ad.record.History().Starts }
	return append([]attribute{
		// Policies count a job's retries by this, and a host's fault is to cost it none.
		integer("NumJobStarts", func(ad *JobAd) int { return starts(ad) - hostFaults(ad) }),
		integer("NumShadowExceptions", hostFaults),
		integer("NumShadowStarts", starts),
		integer("NumJobMatches", starts),
		integer("JobRunCount", starts),
		integer("NumJobCompletions", func(ad *JobAd) int { return ad.record.History().Exits }),
		value("ExitBySignal", func(ad *JobAd) classad.Value {
			exit := ad.record.History().Exit
			return classad.Bool(exit != nil && exit.Signal != 0)
		}),
		exit("ExitCode", func(e events.Exit) classad.Value { return when(e.Signal == 0, classad.Int(int64(e.Code))) }),
		exit("ExitSignal", func(e events.Exit) classad.Value { return when(e.Signal != 0, classad.Int(int64(e.Signal))) }),
		exit("ExitStatus", func(e events.Exit) classad.Value { return classad.Int(int64(cmp.Or(e.Signal, e.Code))) }),
	}, setbackAttributes()...)
}

func setbackAttributes() []attribute {
	lastHold := func(ad *JobAd) events.Hold { return *cmp.Or(ad.record.History().LastHold, &events.Hold{}) }
	return []attribute{
		integer("NumHolds", func(ad *JobAd) int { return ad.record.History().Holds }),
		expression("NumHoldsByReason", func(ad *JobAd) events.Expression { return byReason(ad.record.Setbacks().Holds, holdLabel) }),
		integer("NumSystemHolds", func(ad *JobAd) int {
			return total(ad.record.Setbacks().Holds, func(code events.HoldCode) bool { return code != events.HoldByUser })
		}),
		text("LastHoldReason", func(ad *JobAd) string { return lastHold(ad).Reason }),
		nonZero("LastHoldReasonCode", func(ad *JobAd) events.HoldCode { return lastHold(ad).Code }),
		value("LastHoldReasonSubCode", func(ad *JobAd) classad.Value {
			return when(ad.record.History().LastHold != nil, classad.Int(int64(lastHold(ad).Subcode)))
		}),
		text("ReleaseReason", func(ad *JobAd) string { return ad.record.Setbacks().ReleaseReason }),
		integer("NumVacates", func(ad *JobAd) int {
			return total(ad.record.Setbacks().Vacates, func(events.Cause) bool { return true })
		}),
		expression("NumVacatesByReason", func(ad *JobAd) events.Expression {
			return byReason(ad.record.Setbacks().Vacates, func(cause events.Cause) string { _, label := vacateCode(cause); return label })
		}),
		date("LastVacateTime", func(ad *JobAd) time.Time { return ad.record.Setbacks().VacatedAt }),
		text("VacateReason", func(ad *JobAd) string { return ad.record.Setbacks().VacateReason }),
		nonZero("VacateReasonCode", func(ad *JobAd) int { code, _ := vacateCode(ad.record.Setbacks().VacateCause); return code }),
		date("JobCoolDownExpiration", func(ad *JobAd) time.Time { return ad.record.Setbacks().RetryAt }),
		integer("NumJobCoolDowns", func(ad *JobAd) int { return ad.record.Setbacks().Backoffs }),
		integer("TotalSuspensions", func(ad *JobAd) int { return ad.record.Setbacks().Suspensions }),
		date("LastSuspensionTime", func(ad *JobAd) time.Time { return ad.record.Setbacks().SuspendedAt }),
	}
}

func total[Reason comparable](counts []Times[Reason], counted func(Reason) bool) (n int) {
	for _, times := range counts {
		n += when(counted(times.Reason), times.Count)
	}
	return n
}

// byReason writes counts as a nested ad, or as nothing if there are none.
func byReason[Reason comparable](counts []Times[Reason], label func(Reason) string) events.Expression {
	if len(counts) == 0 {
		return ""
	}
	sums := map[string]int{}
	for _, times := range counts {
		sums[label(times.Reason)] += times.Count
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		fields = append(fields, fmt.Sprintf("%s = %d", name, sums[name]))
	}
	return events.Expression("[" + strings.Join(fields, "; ") + "]")
}

// holdLabels are HTCondor's names for the codes, and one of Roost's own.
var holdLabels = map[events.HoldCode]string{
	1: "UserRequest", 3: "JobPolicy", 5: "JobPolicyUndefined", 6: "FailedToCreateProcess", 7: "UnableToOpenOutput",
	8: "UnableToOpenInput", 12: "TransferOutputError", 13: "TransferInputError", 14: "IwdError", 15: "SubmittedOnHold",
	20: "MissedDeferredExecutionTime", 21: "StartdHeldJob", 22: "UnableToInitUserLog", 23: "FailedToAccessUserAccount",
	26: "SystemPolicy", 27: "SystemPolicyUndefined", 32: "MaxTransferInputSizeExceeded", 33: "MaxTransferOutputSizeExceeded",
	34: "JobOutOfResources", 36: "FailedToCheckpoint", 46: "JobDurationExceeded", 47: "JobExecuteExceeded",
	events.HoldDependency: "DependencyFailed",
}

func holdLabel(code events.HoldCode) string { return cmp.Or(holdLabels[code], "Unspecified") }

// vacateCode returns the nearest of HTCondor's VacateReasonCodes, and its name.
func vacateCode(cause events.Cause) (int, string) {
	switch cause {
	case "":
		return 0, ""
	case events.CausePreempted:
		return 1018, "StartdPreemptingClaimRank"
	case events.CauseEvicted:
		return 1010, "StartdVacateCommand"
	case events.CauseHostFault:
		return 1007, "StarterError"
	case events.CauseLost:
		return 1008, "ReconnectFailed"
	case events.CauseMemory:
		return int(events.HoldOverMemory), holdLabel(events.HoldOverMemory)
	default:
		return 1005, "JobShouldRequeue"
	}
}
