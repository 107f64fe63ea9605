package rules

import (
	"encoding/json"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// maxLoad bounds the text that one command has the controller go through.
	maxLoad = 256 << 20
	// bytesPerStep weighs a step of evaluation against text.
	bytesPerStep = 4
	// maxAccounts bounds a cluster's accounting groups, which the pool never forgets.
	maxAccounts = 1000
)

// load adds up the work that a submission or an edit makes. A small request can
// make a great deal, since what its jobs share is gone through for each record.
type load struct {
	bytes, toldApart int
	accounts         map[events.UserName]bool
	expressions      projection.Expressions
}

// add counts some like jobs of a resolved spec.
func (l *load) add(spec *events.JobSpec, count int) error {
	records := 1
	if count > 1 && projection.ReadsProc(spec, &l.expressions) {
		records = count
		if l.toldApart += count; l.toldApart > projection.MaxToldApart {
			return invalid("count", "is %d, past the limit of %d for jobs whose requirements, requests or periodic expressions read ProcId",
				l.toldApart, projection.MaxToldApart)
		}
	}
	if group := spec.AccountingGroup; group != "" {
		if l.accounts == nil {
			l.accounts = map[events.UserName]bool{}
		}
		if l.accounts[group] = true; len(l.accounts) > maxAccounts {
			return invalid("accounting_group", "is past the limit of %d groups in a cluster", maxAccounts)
		}
	}
	return l.take(records * (weight(spec) + bytesPerStep*projection.RequestSteps(spec, &l.expressions)))
}

// addParts counts like parts of a gang, which snapshots and history store whole.
func (l *load) addParts(spec *events.JobSpec, count int) error {
	text, err := json.Marshal(spec)
	if err != nil {
		return invalid("jobs", "%v", err)
	}
	return l.take(count * (len(text) + bytesPerStep*projection.RequestSteps(spec, &l.expressions)))
}

func (l *load) take(bytes int) error {
	if l.bytes += bytes; l.bytes > maxLoad {
		return invalid("count", "is too large: what the jobs share, written out for each that differs, is past the limit of %d MiB; use several clusters",
			maxLoad>>20)
	}
	return nil
}

// weight is about how many bytes of a spec are read to file one record of it.
func weight(s *events.JobSpec) int {
	const perLimit, parentsPerByte = 64, 8
	bytes := attributesWeight(s.Attributes) + perLimit*(len(s.ConcurrencyLimits)+len(s.Resources)) + (len(s.After)+len(s.AfterAny))/parentsPerByte +
		len(s.Arguments) + len(s.TransferInputFiles) + len(s.TransferOutputFiles) + len(s.TransferOutputRemaps) + len(s.TransferCheckpointFiles)
	for _, f := range expressionFields {
		bytes += f.In(s).Len()
	}
	return bytes
}

func attributesWeight(attributes map[string]events.Expression) (bytes int) {
	for name, text := range attributes {
		bytes += len(name) + len(text)
	}
	return bytes
}
