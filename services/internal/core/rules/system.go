package rules

import (
	"cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// verdict is the pool's periodic rule that is true of some like jobs.
type verdict struct {
	jobs  events.JobRange
	rule  *events.PeriodicRule
	hold  events.Hold
	usage *events.Usage
}

// reviewForPool acts on SYSTEM_PERIODIC_HOLD and the like, and reports whether it did.
func (tx *Tx) reviewForPool(j *projection.Job, like *projection.JobAd) bool {
	if len(tx.State.Config.Periodic) == 0 {
		return false
	}
	runs := []events.JobRange{j.Range()}
	for _, rule := range tx.State.Config.Periodic {
		if like.TellsApart(rule.Expression) {
			runs = singles(j.Range())
			break
		}
	}
	var verdicts []verdict
	for n, jobs := range runs {
		v := tx.judgeForPool(j, like.Nth(n))
		switch last := len(verdicts) - 1; {
		case v.rule == nil:
		case last >= 0 && verdicts[last].rule == v.rule && verdicts[last].hold == v.hold && verdicts[last].jobs.Job.Proc+verdicts[last].jobs.Count == jobs.Job.Proc:
			verdicts[last].jobs.Count++
		default:
			v.jobs = jobs
			verdicts = append(verdicts, v)
		}
	}
	for _, v := range verdicts {
		data := tx.eventOf(v)
		if tx.emit(events.ActorController, data); data.Type() == events.TypeJobReleased {
			tx.backOff(v.jobs)
		}
	}
	if len(verdicts) > 0 {
		tx.follow(j)
	}
	return len(verdicts) > 0
}

// singles splits a range into its first jobs. The others' turn comes as those leave.
func singles(jobs events.JobRange) []events.JobRange {
	each := make([]events.JobRange, min(jobs.Count, projection.MaxToldApart))
	for n := range each {
		each[n] = events.JobRange{Job: events.JobID{Cluster: jobs.Job.Cluster, Proc: jobs.Job.Proc + n}, Count: 1}
	}
	return each
}

func (tx *Tx) judgeForPool(j *projection.Job, ad *projection.JobAd) verdict {
	for i := range tx.State.Config.Periodic {
		rule := &tx.State.Config.Periodic[i]
		// Only a user undoes a user's hold.
		if rule.Action == events.PeriodicHold && j.State == events.Held ||
			rule.Action == events.PeriodicRelease && (j.State != events.Held || j.Hold.Code == events.HoldByUser || j.Attempt != nil) {
			continue
		}
		if evidence, ok := ad.Decides(rule.Expression); ok {
			reason, _ := ad.Eval(rule.Reason).Text()
			subcode, _ := ad.Eval(rule.Subcode).Int()
			reason = clip(cmp.Or(reason, "the pool's "+rule.Setting+" is true: "+string(rule.Expression)+evidence.Text))
			return verdict{rule: rule, hold: events.Hold{Code: events.HoldPoolPolicy, Subcode: int(subcode), Reason: reason}, usage: evidence.Usage}
		}
	}
	return verdict{}
}

func (tx *Tx) eventOf(v verdict) events.Data {
	switch v.rule.Action {
	case events.PeriodicRemove:
		return &events.JobRemoved{JobRange: v.jobs, Reason: v.hold.Reason, Usage: v.usage}
	case events.PeriodicHold:
		return &events.JobHeld{JobRange: v.jobs, Hold: v.hold, Usage: v.usage}
	default:
		released, _ := tx.released(v.jobs, v.hold.Reason, "")
		return released
	}
}
