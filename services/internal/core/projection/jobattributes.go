package projection

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// attribute is one of HTCondor's standard job attributes. It gives a value or
// an expression, and undefined where the job does not have it.
type attribute struct {
	name string
	get  func(*JobAd) (classad.Value, events.Expression)
}

var (
	standardAttributes = slices.Concat(identityAttributes(), specAttributes(), stateAttributes(), pastAttributes())
	standardByName     = func() map[classad.Name]attribute {
		byName := map[classad.Name]attribute{}
		for _, a := range standardAttributes {
			byName[classad.Fold(a.name)] = a
		}
		return byName
	}()
)

func identityAttributes() []attribute {
	return []attribute{
		text("MyType", func(*JobAd) string { return "Job" }),
		text("TargetType", func(*JobAd) string { return "Machine" }),
		integer("ClusterId", func(ad *JobAd) events.ClusterID { return ad.record.ID.Cluster }),
		integer("ProcId", func(ad *JobAd) int { return ad.record.ID.Proc }),
		integer("TotalSubmitProcs", func(ad *JobAd) int { return ad.record.Origin.Total }),
		value("Owner", func(ad *JobAd) classad.Value { return classad.String(string(ad.record.Origin.Owner)) }),
		text("User", func(ad *JobAd) string { return string(ad.record.Origin.Owner) + "@roost" }),
		integer("QDate", func(ad *JobAd) int64 { return ad.record.Origin.SubmittedAt.Unix() }),
		expression("Scheduler", func(ad *JobAd) events.Expression {
			return when(ad.spec.Universe == events.Parallel, events.Expression("TARGET.DedicatedScheduler"))
		}),
	}
}

// when returns v if ok, and otherwise the zero value, which stands for undefined.
func when[T any](ok bool, v T) (result T) {
	if ok {
		return v
	}
	return result
}

func value(name string, get func(*JobAd) classad.Value) attribute {
	return attribute{name, func(ad *JobAd) (classad.Value, events.Expression) { return get(ad), "" }}
}

func expression(name string, get func(*JobAd) events.Expression) attribute {
	return attribute{name, func(ad *JobAd) (classad.Value, events.Expression) { return classad.Undefined(), get(ad) }}
}

func integer[T ~int | ~int64](name string, get func(*JobAd) T) attribute {
	return value(name, func(ad *JobAd) classad.Value { return classad.Int(int64(get(ad))) })
}

func nonZero[T ~int | ~int64](name string, get func(*JobAd) T) attribute {
	return value(name, func(ad *JobAd) classad.Value { n := get(ad); return when(n != 0, classad.Int(int64(n))) })
}

func text[T ~string](name string, get func(*JobAd) T) attribute {
	return value(name, func(ad *JobAd) classad.Value { t := get(ad); return when(t != "", classad.String(string(t))) })
}

func date(name string, get func(*JobAd) time.Time) attribute {
	return value(name, func(ad *JobAd) classad.Value { t := get(ad); return when(!t.IsZero(), classad.Int(t.Unix())) })
}

func statusNumber(state events.JobState) int {
	return slices.Index([]events.JobState{
		1: events.Idle, 2: events.Running, 3: events.Removed, 4: events.Completed, 5: events.Held, 7: events.Suspended,
	}, state)
}
