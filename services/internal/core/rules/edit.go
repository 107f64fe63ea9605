package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Edit changes a job or a cluster.
type Edit struct {
	Target events.Target  `json:"target"`
	Edit   events.JobEdit `json:"edit"`
	// Salt is fresh random text, for an edit of the environment.
	Salt string `json:"salt,omitempty"`
}

// jobsEdit is the edit of a run of jobs.
type jobsEdit struct {
	jobs events.JobRange
	edit *events.JobEdit
}

func (tx *Tx) edit(by Caller, e *Edit) (result Result, err error) {
	edit := withCluster(e.Edit, e.Target.Cluster)
	if err := cmp.Or(tx.authorize(by, e.Target), tx.mayWrite(by), checkEdit(&edit)); err != nil {
		return result, err
	}
	a := tx.newAdmission()
	edits, matched, err := a.planEdit(e.Target, &edit)
	if err != nil {
		return result, err
	}
	if len(edits) == 0 {
		return result, refuse(Conflict, "%s has finished", describe(e.Target))
	}
	if edit.ConcurrencyLimits != nil {
		a.warnOfLimits(*edit.ConcurrencyLimits)
	}
	blank := new(events.JobSpec)
	a.warnOfUnset(blank.Edited(&edit), blank)
	a.warnOfNextAttempt(&edit, matched)
	for _, run := range edits {
		tx.emit(by.actor(), events.NewJobEdited(run.jobs, *run.edit, e.Salt))
		result.Count += run.jobs.Count
	}
	result.Warning = a.warning()
	return result, nil
}

// withCluster expands $(Cluster) in an edit that was written as in a submit file.
func withCluster(edit events.JobEdit, cluster events.ClusterID) events.JobEdit {
	if edit.SubmitMacros == nil || !*edit.SubmitMacros {
		return edit
	}
	alone := new(events.JobSpec).Edited(&edit)
	alone.Attributes, alone.Resources = edit.Attributes, edit.Resources
	expandCluster(alone, cluster)
	var expanded events.JobEdit
	for f := range edit.Fields() {
		expanded.Take(f, alone)
	}
	return expanded
}

// planEdit checks an edit of each job, and counts those that have an attempt.
func (a *admission) planEdit(target events.Target, asked *events.JobEdit) (edits []jobsEdit, matched int, err error) {
	for j := range a.State.Selected(target) {
		if !live(j) {
			continue
		}
		record, selected := j.Record, j.Range().Within(target)
		record.ID, record.Count = selected.Job, selected.Count
		edit, err := a.editOf(&record, asked)
		if err != nil {
			return nil, 0, err
		}
		if j.Attempt != nil {
			matched++
		}
		if last := len(edits) - 1; last >= 0 && edits[last].jobs.Job.Proc+edits[last].jobs.Count == record.ID.Proc &&
			(edits[last].edit == edit || reflect.DeepEqual(edits[last].edit, edit)) {
			edits[last].jobs.Count += record.Count
			continue
		}
		edits = append(edits, jobsEdit{record.Range(), edit})
		if err := a.work.take(environmentWeight(edit)); err != nil {
			return nil, 0, err
		}
	}
	return edits, matched, nil
}

// environmentWeight is what each event of an edit stores beside it.
func environmentWeight(edit *events.JobEdit) (bytes int) {
	if edit.Environment != nil {
		for name, value := range *edit.Environment {
			bytes += len(name) + len(value)
		}
	}
	return bytes
}

func (a *admission) editOf(record *projection.Record, asked *events.JobEdit) (edit *events.JobEdit, err error) {
	parts := record.Spec.Parts()
	if asked.MachineCount != nil && len(parts) > 1 {
		return nil, invalid("machine_count", "cannot be changed for a gang of several parts")
	}
	for _, part := range parts {
		edited := part.Edited(asked)
		if err := cmp.Or(checkWhole(edited), a.work.add(edited, record.Count)); err != nil {
			return nil, err
		}
		admitted, err := a.admitEdit(record, part, asked)
		if err != nil {
			return nil, err
		}
		if edit != nil && !reflect.DeepEqual(edit, admitted) {
			return nil, refuse(Invalid, "the pool's transforms would make this edit differ among the gang's parts; submit the job again")
		}
		edit = admitted
	}
	return edit, nil
}

func (a *admission) warnOfNextAttempt(edit *events.JobEdit, matched int) {
	var later []string
	for f := range edit.Fields() {
		if f.Edit == events.NextAttempt {
			later = append(later, f.Name)
		}
	}
	if matched == 0 || len(later) == 0 {
		return
	}
	jobs := "1 job has"
	if matched > 1 {
		jobs = fmt.Sprint(matched, " jobs have")
	}
	a.warnings = append(a.warnings, fmt.Sprintf("%s started already, so the change of %s waits for the next attempt; hold and release start one",
		jobs, strings.Join(later, ", ")))
}
