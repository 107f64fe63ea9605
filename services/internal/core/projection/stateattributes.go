package projection

import (
	"cmp"
	"math"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

func stateAttributes() []attribute {
	hold := func(ad *JobAd) events.Hold { return *cmp.Or(ad.record.Hold, &events.Hold{}) }
	running := func(ad *JobAd) bool { return ad.record.State == events.Running || ad.record.State == events.Suspended }
	return []attribute{
		integer("JobStatus", func(ad *JobAd) int { return statusNumber(ad.record.State) }),
		integer("EnteredCurrentStatus", func(ad *JobAd) int64 { return ad.record.Since.Unix() }),
		expression("ServerTime", func(*JobAd) events.Expression { return "time()" }),
		date("CompletionDate", func(ad *JobAd) time.Time { return when(ad.record.State == events.Completed, ad.record.Since) }),
		text("HoldReason", func(ad *JobAd) string { return hold(ad).Reason }),
		nonZero("HoldReasonCode", func(ad *JobAd) events.HoldCode { return hold(ad).Code }),
		value("HoldReasonSubCode", func(ad *JobAd) classad.Value {
			return when(ad.record.Hold != nil, classad.Int(int64(hold(ad).Subcode)))
		}),
		text("RemoteHost", func(ad *JobAd) events.SlotName { return when(running(ad), ad.lastSlot()) }),
		text("LastRemoteHost", func(ad *JobAd) events.SlotName { return when(!running(ad), ad.lastSlot()) }),
		date("ShadowBday", func(ad *JobAd) time.Time { return when(running(ad), ad.record.History().StartedAt) }),
		// The current attempt counts, since that is what periodic expressions are written for.
		value("RemoteWallClockTime", func(ad *JobAd) classad.Value {
			past := ad.record.History()
			ongoing := when(running(ad) && past.Exit == nil, ad.now.Sub(past.StartedAt))
			return classad.Real(math.Floor(float64(past.WallTime) + max(ongoing.Seconds(), 0)))
		}),
		integer("CumulativeSuspensionTime", func(ad *JobAd) int64 {
			ongoing := when(ad.record.State == events.Suspended, ad.now.Sub(ad.record.Since))
			return int64(float64(ad.record.History().SuspendedTime) + ongoing.Seconds())
		}),
	}
}

func pastAttributes() []attribute { return append(endAttributes(), usageAttributes()...) }

func endAttributes() []attribute {
	exit := func(name string, get func(events.Exit) classad.Value) attribute {
		return value(name, func(ad *JobAd) classad.Value {
			if exit := ad.record.History().Exit; exit != nil {
				return get(*exit)
			}
			return classad.Undefined()
		})
	}
	lastHold := func(ad *JobAd) events.Hold { return *cmp.Or(ad.record.History().LastHold, &events.Hold{}) }
	return []attribute{
		integer("NumJobStarts", func(ad *JobAd) int { return ad.record.History().Starts }),
		integer("NumShadowStarts", func(ad *JobAd) int { return ad.record.History().Starts }),
		integer("JobRunCount", func(ad *JobAd) int { return ad.record.History().Starts }),
		integer("NumJobCompletions", func(ad *JobAd) int { return ad.record.History().Exits }),
		integer("NumHolds", func(ad *JobAd) int { return ad.record.History().Holds }),
		date("JobStartDate", func(ad *JobAd) time.Time { return ad.record.History().FirstStartedAt }),
		date("JobCurrentStartDate", func(ad *JobAd) time.Time { return ad.record.History().StartedAt }),
		date("JobCurrentStartExecutingDate", func(ad *JobAd) time.Time { return ad.record.History().StartedAt }),
		exit("ExitBySignal", func(e events.Exit) classad.Value { return classad.Bool(e.Signal != 0) }),
		exit("ExitCode", func(e events.Exit) classad.Value { return when(e.Signal == 0, classad.Int(int64(e.Code))) }),
		exit("ExitSignal", func(e events.Exit) classad.Value { return when(e.Signal != 0, classad.Int(int64(e.Signal))) }),
		text("LastHoldReason", func(ad *JobAd) string { return lastHold(ad).Reason }),
		nonZero("LastHoldReasonCode", func(ad *JobAd) events.HoldCode { return lastHold(ad).Code }),
		nonZero("LastHoldReasonSubCode", func(ad *JobAd) int { return lastHold(ad).Subcode }),
		text("RemoveReason", func(ad *JobAd) string { return ad.record.History().RemoveReason }),
	}
}

func (ad *JobAd) lastSlot() events.SlotName {
	if nodes := ad.record.History().Nodes; len(nodes) > 0 {
		return nodes[0].Slot
	}
	return ""
}

// underWay is false once the processes have exited, while the job's fate is decided.
func (ad *JobAd) underWay() bool {
	return (ad.record.State == events.Running || ad.record.State == events.Suspended) && ad.record.History().Exit == nil
}
