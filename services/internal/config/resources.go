package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	resourcePrefix = "machine_resource_"
	// resourceNames, if set, picks among the resources that are defined.
	resourceNames = "MACHINE_RESOURCE_NAMES"
	maxDevices    = 1024
	maxResources  = 64
)

// resourceOf returns the resource that a setting such as MACHINE_RESOURCE_fpga defines.
func resourceOf(setting string) (events.ResourceName, bool) {
	name, ok := strings.CutPrefix(strings.ToLower(setting), resourcePrefix)
	return events.ResourceName(name), ok && name != "names" && !strings.HasPrefix(name, "inventory_")
}

// readResources adds what was detected, and what MACHINE_RESOURCE_<name> defines.
func (v *view) readResources(h *hardware, detected events.Devices) {
	h.devices = events.Devices{}
	names := map[events.ResourceName]bool{}
	for name := range detected {
		names[name] = true
	}
	picked, _ := v.text(resourceNames)
	for def := range v.table.All() {
		_, setting := splitSubsystem(def.Name)
		if name, ok := resourceOf(setting); ok && (picked == "" || containsFold(splitList(picked), string(name))) {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		found, detectable := detected[name]
		text, def := v.text(resourcePrefix + string(name))
		amount := int64(len(found))
		if def != nil {
			amount, found = v.resource(def, text, found, detectable)
		}
		if def != nil && !detectable {
			v.checkResourceName(def, name, len(h.custom))
			h.custom = append(h.custom, name)
		}
		h.Resources = h.With(name, amount)
		if len(found) > 0 {
			h.devices[name] = found
		}
	}
}

// resource reads a count, or a list of ids. The units of a resource that can be detected always have ids.
func (v *view) resource(def *macro.Def, text string, detected []string, detectable bool) (amount int64, ids []string) {
	_, setting := splitSubsystem(def.Name)
	switch _, isCount := constantNumber(text); {
	case !isCount:
		ids = v.deviceIDs(def, text)
	case !detectable:
		return int64(v.number(setting, 0, between(0, 1<<31-1))), nil
	default:
		count := int(v.number(setting, 0, between(0, maxDevices)))
		if count <= len(detected) {
			return int64(count), detected[:count]
		}
		for i := range count {
			ids = append(ids, strconv.Itoa(i))
		}
	}
	return int64(len(ids)), ids
}

func (v *view) deviceIDs(def *macro.Def, text string) []string {
	ids := splitIDs(text)
	if len(ids) > maxDevices {
		v.failf(def, "more than %d ids", maxDevices)
		return nil
	}
	for i, id := range ids {
		if strings.HasPrefix(id, "#") {
			v.failf(def, "%q is neither a count nor a list of ids%s", macro.Excerpt(text), commentHint(text))
		} else if slices.Contains(ids[:i], id) {
			v.failf(def, "%s is listed twice; list each id once", macro.Excerpt(id))
		}
	}
	return ids
}

func (v *view) checkResourceName(def *macro.Def, name events.ResourceName, before int) {
	const longest = 128
	switch {
	case name.Standard() || name == "swap":
		v.failf(def, "%s cannot be defined this way; use NUM_CPUS, MEMORY or DISK", name)
	case !classad.ValidName(string(name)) || len(name) > longest:
		v.failf(def, "a resource's name has up to %d letters, digits and _, and no digit first", longest)
	case before == maxResources:
		v.failf(def, "a host may define at most %d resources", maxResources)
	}
}

// nameResources advertises MachineResources, by which the pool knows which attributes are amounts.
func (h hardware) nameResources(ad *events.HostAd) {
	if len(h.custom) == 0 {
		return
	}
	var names []string
	for _, r := range h.rows() {
		names = append(names, r.Attribute)
	}
	if ad.Attributes == nil {
		ad.Attributes = map[string]events.Expression{}
	}
	ad.Attributes[events.ResourcesAttribute] = events.Expression(classad.Quote(strings.Join(names, " ")))
}

func (h hardware) rows() []events.Resource {
	standard := events.StandardResources()
	rows := standard[:]
	for _, name := range h.custom {
		rows = append(rows, name.Row())
	}
	return rows
}
