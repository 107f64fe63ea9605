package projection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	standardAttributes = slices.Concat(identityAttributes(), commandAttributes(), requestAttributes(),
		policyAttributes(), stateAttributes(), pastAttributes())
	standardByName = func() map[classad.Name]attribute {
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
		integer("ClusterId", func(ad *JobAd) events.ClusterID { return ad.record.ID.Cluster }),
		integer("ProcId", func(ad *JobAd) int { return ad.record.ID.Proc }),
		integer("TotalSubmitProcs", func(ad *JobAd) int { return ad.record.Origin.Total }),
		value("Owner", func(ad *JobAd) classad.Value { return classad.String(string(ad.record.Origin.Owner)) }),
		text("User", func(ad *JobAd) string { return string(ad.record.Origin.Owner) + "@roost" }),
		text("AccountingGroup", func(ad *JobAd) events.UserName { return ad.spec.AccountingGroup }),
		text("JobBatchName", func(ad *JobAd) string { return ad.spec.BatchName }),
		integer("JobPrio", func(ad *JobAd) int { return ad.spec.Priority }),
		integer("QDate", func(ad *JobAd) int64 { return ad.record.Origin.SubmittedAt.Unix() }),
		integer("JobUniverse", func(ad *JobAd) int { return universeNumber(ad.spec.Universe) }),
		expression("Scheduler", func(ad *JobAd) events.Expression {
			return when(ad.spec.Universe == events.Parallel, events.Expression("TARGET.DedicatedScheduler"))
		}),
		text("FileSystemDomain", func(ad *JobAd) string { return ad.spec.FilesystemDomain }),
	}
}

func commandAttributes() []attribute {
	path := func(name string, get func(*events.JobSpec) string) attribute {
		return attribute{name, func(ad *JobAd) (classad.Value, events.Expression) {
			if get(ad.spec) == "" {
				return classad.Undefined(), ""
			}
			return ad.expanded(get(ad.spec))
		}}
	}
	return []attribute{
		path("Cmd", func(s *events.JobSpec) string { return s.Executable }),
		path("Arguments", func(s *events.JobSpec) string { return joinArguments(s.Arguments) }),
		path("Iwd", func(s *events.JobSpec) string { return s.InitialDir }),
		path("In", func(s *events.JobSpec) string { return s.Input }),
		path("Out", func(s *events.JobSpec) string { return s.Output }),
		path("Err", func(s *events.JobSpec) string { return s.Error }),
		path("UserLog", func(s *events.JobSpec) string { return s.Log }),
	}
}

func requestAttributes() []attribute {
	request := func(name string, get func(*events.JobSpec) (int64, events.Expression)) attribute {
		return attribute{name, func(ad *JobAd) (classad.Value, events.Expression) {
			number, text := get(ad.spec)
			return classad.Int(number), text
		}}
	}
	return []attribute{
		request("RequestCpus", func(s *events.JobSpec) (int64, events.Expression) { return int64(s.RequestCPUs), s.RequestCPUsExpr }),
		request("RequestMemory", func(s *events.JobSpec) (int64, events.Expression) { return int64(s.RequestMemory), s.RequestMemoryExpr }),
		request("RequestDisk", func(s *events.JobSpec) (int64, events.Expression) { return int64(s.RequestDisk), s.RequestDiskExpr }),
		request("RequestGPUs", func(s *events.JobSpec) (int64, events.Expression) { return int64(s.RequestGPUs), s.RequestGPUsExpr }),
		integer("MinHosts", func(ad *JobAd) int { return ad.spec.MachineCount }),
		integer("MaxHosts", func(ad *JobAd) int { return ad.spec.MachineCount }),
		expression("Requirements", func(ad *JobAd) events.Expression { return cmp.Or(ad.spec.Requirements, "true") }),
		expression("Rank", func(ad *JobAd) events.Expression { return cmp.Or(ad.spec.Rank, "0.0") }),
		text("ConcurrencyLimits", func(ad *JobAd) string {
			var limits []string
			for _, use := range limitUses(ad.spec.ConcurrencyLimits) {
				limits = append(limits, strings.TrimSuffix(fmt.Sprintf("%s:%v", use.Name, use.Amount.Amount()), ":1"))
			}
			return strings.Join(limits, ",")
		}),
	}
}

func policyAttributes() []attribute {
	return []attribute{
		expression("PeriodicHold", func(ad *JobAd) events.Expression { return ad.spec.PeriodicHold }),
		expression("PeriodicRelease", func(ad *JobAd) events.Expression { return ad.spec.PeriodicRelease }),
		expression("PeriodicRemove", func(ad *JobAd) events.Expression { return ad.spec.PeriodicRemove }),
		expression("OnExitHold", func(ad *JobAd) events.Expression { return ad.spec.OnExitHold }),
		expression("OnExitRemove", func(ad *JobAd) events.Expression { return ad.spec.OnExitRemove }),
		expression("LeaveJobInQueue", func(ad *JobAd) events.Expression { return ad.spec.LeaveInQueue }),
		nonZero("JobMaxRetries", func(ad *JobAd) int { return ad.spec.MaxRetries }),
		nonZero("AllowedExecuteDuration", func(ad *JobAd) int64 { return int64(ad.spec.AllowedExecuteDuration) }),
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

func universeNumber(universe events.Universe) int {
	switch universe {
	case events.Parallel:
		return 11
	case events.Local:
		return 12
	case events.Vanilla:
	}
	return 5
}

func statusNumber(state events.JobState) int {
	return slices.Index([]events.JobState{
		1: events.Idle, 2: events.Running, 3: events.Removed, 4: events.Completed, 5: events.Held, 7: events.Suspended,
	}, state)
}

// joinArguments writes arguments as HTCondor's Arguments attribute has them.
func joinArguments(arguments []string) string {
	quoted := slices.Clone(arguments)
	for i, argument := range quoted {
		if argument == "" || strings.ContainsAny(argument, " \t\n'") {
			quoted[i] = "'" + strings.ReplaceAll(argument, "'", "''") + "'"
		}
	}
	return strings.Join(quoted, " ")
}
