package rules

import (
	"cmp"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/chirp"
)

// Chirp is a running job's change to one of its own attributes.
type Chirp struct {
	HostRun
	Name  string            `json:"name"`
	Value events.Expression `json:"value"`
}

// chirp is its owner's edit, under the same rules.
func (tx *Tx) chirp(set *Chirp) error {
	c, err := tx.activeClaim(set.HostRun)
	if err != nil {
		return err
	}
	spec := c.Job.Spec.Get()
	if !spec.WantIOProxy && !chirp.AlwaysAllowed(set.Name) {
		return invalid(set.Name, "only a job with want_io_proxy = true may set an attribute whose name does not begin with Chirp")
	}
	for name, value := range spec.Attributes {
		if value == set.Value && classad.Fold(name) == classad.Fold(set.Name) {
			return nil
		}
	}
	edit := events.JobEdit{Attributes: map[string]events.Expression{set.Name: set.Value}}
	owner := Caller{Name: c.Owner, Role: events.RoleUser}
	if err := cmp.Or(checkLength(set.Name, string(set.Value), chirp.MaxValue), tx.mayWrite(owner), checkEdit(&edit)); err != nil {
		return err
	}
	edits, _, err := tx.newAdmission().planEdit(c.JobID.Target(), &edit)
	for _, run := range edits {
		tx.emit(c.Host.Name.Actor(), events.NewJobEdited(run.jobs, *run.edit, ""))
	}
	return err
}
