package events

import (
	"fmt"
	"strings"
)

// Sharing is the part of a pool's configuration that divides it among users and groups.
type Sharing struct {
	// OwnersPay says that a job is charged to its owner, unless it names a group
	// that is defined and that its owner may charge, and that local jobs are charged
	// too. Without it, as in the first release, any name is a group.
	OwnersPay bool `json:"owners_pay,omitempty"`
	// Groups are by lower-case name. A name in GroupFactors is a group too.
	Groups map[UserName]Group `json:"groups,omitempty"`
	Ceilings
	SlotWeight             Expression `json:"slot_weight,omitempty" doc:"What a claim counts for in usage and quotas. By default, its CPUs."`
	PreemptionRequirements Expression `json:"preemption_requirements,omitempty" doc:"Whether a job may be stopped for one with a better right. By default, none is."`
}

// Group is an accounting group. A dot in its name makes it a subgroup.
type Group struct {
	Members       []UserName `json:"members,omitempty" doc:"Who may charge it. By default, those who may charge its parent, or anyone."`
	Quota         *float64   `json:"quota,omitempty"`
	Dynamic       bool       `json:"dynamic,omitempty" doc:"The quota is a fraction of its parent's, or of the pool."`
	AcceptSurplus bool       `json:"accept_surplus,omitempty" doc:"It may exceed its quota on what others leave."`
}

// NiceGroup is a group of every pool, whose jobs go after all others.
const NiceGroup UserName = "nice-user"

// Ceilings bound what one owner's jobs hold at once.
type Ceilings struct {
	MaxCPUs *int `json:"max_cpus,omitempty"`
	MaxGPUs *int `json:"max_gpus,omitempty"`
}

// CeilingSet gives a user ceilings in place of the pool's. One that it leaves
// out stays as it is, and a negative one is the pool's again.
type CeilingSet struct {
	User UserName `json:"user"`
	Ceilings
}

// Type implements [Data].
func (*CeilingSet) Type() Type { return TypeCeilingSet }

func (e *CeilingSet) sentence() string {
	var parts []string
	for noun, ceiling := range e.all {
		if ceiling < 0 {
			parts = append(parts, "the pool's ceiling of "+noun+"s")
		} else {
			parts = append(parts, "a ceiling of "+count(ceiling, noun))
		}
	}
	return fmt.Sprintf("%s has %s", e.User, strings.Join(parts, " and "))
}

func (c Ceilings) all(yield func(noun string, ceiling int) bool) {
	if (c.MaxCPUs == nil || yield("CPU", *c.MaxCPUs)) && c.MaxGPUs != nil {
		yield("GPU", *c.MaxGPUs)
	}
}

// RunsWorkflow reports whether the job is a workflow's own, which submits its nodes.
func (s *JobSpec) RunsWorkflow() bool {
	return s.Universe == Local && s.APIAccess && s.Executable == AgentProgram
}
