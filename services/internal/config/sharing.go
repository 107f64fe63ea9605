package config

import (
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	groupNamesSetting         = "GROUP_NAMES"
	groupSurplusSetting       = "GROUP_ACCEPT_SURPLUS"
	considerPreemptionSetting = "NEGOTIATOR_CONSIDER_PREEMPTION"
	groupQuotaPrefix          = "group_quota_"
	groupDynamicPrefix        = "group_quota_dynamic_"
	groupSurplusPrefix        = "group_accept_surplus_"
	groupMembersPrefix        = "group_members_"
)

func sharingSettings() []string {
	return []string{groupNamesSetting, groupSurplusSetting, "MAX_CPUS_PER_OWNER", "MAX_GPUS_PER_OWNER", "SLOT_WEIGHT", "PREEMPTION_REQUIREMENTS"}
}

// groupOf returns the group that a setting of a lower-case name is about, or "".
func groupOf(name string) events.UserName {
	if name == "group_quota_round_robin_rate" || name == "group_quota_max_allocation_rounds" {
		return "" // These tune HTCondor's negotiator.
	}
	for _, prefix := range []string{groupDynamicPrefix, groupQuotaPrefix, groupSurplusPrefix, groupMembersPrefix} {
		if group, ok := strings.CutPrefix(name, prefix); ok {
			return events.UserName(group)
		}
	}
	return ""
}

// readSharing reads the settings that divide the pool among users and groups.
func (p poolViews) readSharing(sharing *events.Sharing) {
	sharing.MaxCPUs, sharing.MaxGPUs = p.ceiling("MAX_CPUS_PER_OWNER"), p.ceiling("MAX_GPUS_PER_OWNER")
	sharing.SlotWeight = p.viewFor("SLOT_WEIGHT").slotWeight()
	if text, expr := p.viewFor("PREEMPTION_REQUIREMENTS").expression("PREEMPTION_REQUIREMENTS"); expr != nil {
		if value, constant := expr.Constant(); !constant || value.IsTrue() {
			sharing.PreemptionRequirements = events.Expression(text)
			p.viewFor(considerPreemptionSetting).refuseUnconsidered()
		}
	}
	for _, name := range p.groupNames() {
		put(&sharing.Groups, name, p.group(string(name)))
	}
}

// refuseUnconsidered keeps Roost from stopping jobs by an expression that HTCondor is told to pass over.
func (v *view) refuseUnconsidered() {
	if _, def := v.text(considerPreemptionSetting); !v.boolean(considerPreemptionSetting, true) {
		v.failf(def, "not supported; PREEMPTION_REQUIREMENTS would stop jobs all the same, so set that to false")
	}
}

func (p poolViews) ceiling(name string) *int {
	if n := p.number(name, -1, between(-1, math.MaxInt32)); n >= 0 {
		return new(int(n))
	}
	return nil
}

// slotWeight refuses what the server cannot know: it weighs a claim by its resources alone.
func (v *view) slotWeight() events.Expression {
	text, expr := v.expression("SLOT_WEIGHT")
	if expr == nil || strings.EqualFold(text, "Cpus") {
		return ""
	}
	_, def := v.text("SLOT_WEIGHT")
	claim := new(classad.Ad)
	for _, ref := range expr.References() {
		name := events.ResourceName(ref.Name)
		builtIn := slices.Contains([]events.ResourceName{events.ResourceCPUs, events.ResourceMemory, events.ResourceDisk, events.ResourceGPUs}, name)
		if ref.Scope == classad.Target || !builtIn && v.table.Lookup("MACHINE_RESOURCE_"+string(name)) == nil {
			v.failf(def, "it reads %s; use only Cpus, Memory, Disk, GPUs and the resources of MACHINE_RESOURCE_<name>", macro.Excerpt(string(name)))
		}
		claim.SetValue(string(name), classad.Int(1))
	}
	if _, ok := expr.Eval(&classad.Env{My: claim}).Number(); !ok {
		v.failf(def, "%q does not give a number", macro.Excerpt(text))
	}
	return events.Expression(text)
}

// groupNames returns the groups of GROUP_NAMES. Without that, it returns those that settings name.
func (p poolViews) groupNames() (names []events.UserName) {
	v := p.viewFor(groupNamesSetting)
	text, listed := v.text(groupNamesSetting)
	for _, name := range splitList(strings.ToLower(text)) {
		if strings.ContainsAny(name, ":/") || slices.Contains(strings.Split(name, "."), "") {
			v.failf(listed, "%q is not a group's name: it has a colon, a slash or an empty part", macro.Excerpt(name))
		}
		names = append(names, events.UserName(name))
	}
	for _, v := range p {
		for def := range v.table.All() {
			as, name := splitSubsystem(def.Name)
			switch group := groupOf(strings.ToLower(name)); {
			case group == "" || as != "" && string(as) != v.table.Subsystem || slices.Contains(names, group):
			case listed != nil:
				v.failf(def, "%s does not list %s", groupNamesSetting, macro.Excerpt(string(group)))
			default:
				names = append(names, group)
			}
		}
	}
	return names
}

func (p poolViews) group(name string) (g events.Group) {
	static := p.number(groupQuotaPrefix+name, -1, bounds{0, 1e9, "a number from 0 to 1e9"})
	dynamic := p.number(groupDynamicPrefix+name, -1, bounds{0, 1, "a fraction from 0 to 1"})
	// As in HTCondor, a static quota wins.
	if static >= 0 {
		g.Quota = &static
	} else if dynamic >= 0 {
		g.Quota, g.Dynamic = &dynamic, true
	}
	surplus := p.viewFor(groupSurplusSetting).boolean(groupSurplusSetting, false)
	g.AcceptSurplus = p.viewFor(groupSurplusPrefix+name).boolean(groupSurplusPrefix+name, surplus)
	g.Members = p.viewFor(groupMembersPrefix + name).members(groupMembersPrefix + name)
	return g
}

func (v *view) members(setting string) (members []events.UserName) {
	text, def := v.text(setting)
	if empty := v.table.Lookup(setting); def == nil && empty != nil {
		v.failf(empty, "it names nobody; without it, anyone may charge the group")
	}
	for _, member := range splitList(text) {
		user, _, _ := strings.Cut(member, "@")
		if user == "" || strings.ContainsAny(user, "*:/#") {
			v.failf(def, "%q is not a user's name%s", macro.Excerpt(member), commentHint(member))
		}
		members = append(members, events.UserName(user))
	}
	return members
}
