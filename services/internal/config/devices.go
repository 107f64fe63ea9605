package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/services/internal/gpuad"
)

// A resource's name follows each of these.
const (
	offlinePrefix    = "OFFLINE_MACHINE_RESOURCE_"
	variablesPrefix  = "ENVIRONMENT_FOR_Assigned"
	unassignedPrefix = "ENVIRONMENT_VALUE_FOR_UnAssigned"
	offlineGPUs      = "OFFLINE_GPUS"
)

func isDeviceSetting(name string) bool {
	return strings.EqualFold(name, offlineGPUs) || slices.ContainsFunc([]string{offlinePrefix, variablesPrefix, unassignedPrefix}, func(prefix string) bool {
		return len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
	})
}

// splitIDs takes a list with or without quotes around it.
func splitIDs(text string) []string { return splitList(strings.ReplaceAll(text, `"`, " ")) }

// describeGPU returns what is known of the GPU with an id. Two ids of one GPU give the same.
func (m *Machine) describeGPU(id string) (events.GPU, bool) {
	if m.DescribeGPU != nil {
		if gpu, found := m.DescribeGPU(id); found {
			return gpu, true
		}
	}
	return events.GPU{ID: id}, false
}

// takeOffline takes the devices out that the configuration says are out of order.
func (v *view) takeOffline(h *hardware, m *Machine) {
	for _, r := range h.rows() {
		settings, identity := []string{offlinePrefix + string(r.Name)}, func(id string) string { return id }
		if r.Name == events.ResourceGPUs {
			settings = append(settings, offlineGPUs)
			identity = func(id string) string {
				gpu, _ := m.describeGPU(id)
				return gpu.ID
			}
		}
		for _, setting := range settings {
			text, def := v.text(setting)
			listed := h.devices[r.Name]
			for _, id := range splitIDs(text) {
				// A broken GPU may not be found at all.
				if r.Name != events.ResourceGPUs && !slices.Contains(listed, id) {
					v.failf(def, "%s is not among the ids in MACHINE_RESOURCE_%s", macro.Excerpt(id), r.Attribute)
					return
				}
				left := slices.DeleteFunc(slices.Clone(h.devices[r.Name]), func(other string) bool { return identity(other) == identity(id) })
				h.devices[r.Name], h.Resources = left, h.With(r.Name, int64(len(left)))
			}
		}
	}
}

// describeGPUs adds their properties to the slots. An attribute that the configuration sets stays.
func describeGPUs(ad *events.HostAd, m *Machine) {
	for i := range ad.Slots {
		slot := &ad.Slots[i]
		for _, id := range slot.GPUIDs {
			if gpu, found := m.describeGPU(id); found {
				gpu.ID = id
				slot.GPUProperties = append(slot.GPUProperties, gpu)
			}
		}
		for name, value := range gpuad.Common(gpuad.Of(slot, slot.GPUIDs)) {
			if !hasAttribute(ad.Attributes, name) && !hasAttribute(slot.Attributes, name) {
				put(&slot.Attributes, name, events.Expression(value.String()))
			}
		}
	}
}

func hasAttribute(attributes map[string]events.Expression, name string) bool {
	for other := range attributes {
		if strings.EqualFold(other, name) {
			return true
		}
	}
	return false
}

// DeviceVariables are the environment variables in which a job finds its devices.
type DeviceVariables []deviceVariable

type deviceVariable struct {
	name     string
	resource events.ResourceName
	// pattern, if set, is replaced in each id.
	pattern     *regexp.Regexp
	replacement string
	// none, if set, is the value for a job that has no such device.
	none string
}

// For returns the variables of a job with some devices.
func (all DeviceVariables) For(devices events.Devices) map[string]string {
	values := map[string]string{}
	for _, variable := range all {
		ids := slices.Clone(devices[variable.resource])
		for i := 0; i < len(ids) && variable.pattern != nil; i++ {
			ids[i] = variable.pattern.ReplaceAllLiteralString(ids[i], variable.replacement)
		}
		if len(ids) > 0 {
			values[variable.name] = strings.Join(ids, ",")
		} else if variable.none != "" {
			values[variable.name] = variable.none
		}
	}
	return values
}

func (v *view) deviceVariables(h *hardware) (all DeviceVariables) {
	for _, r := range h.rows() {
		if len(h.devices[r.Name]) == 0 {
			continue
		}
		// Scripts spell the resource as the configuration does.
		if def := v.table.Lookup(resourcePrefix + string(r.Name)); def != nil && !r.Name.Standard() {
			all = append(all, deviceVariable{name: "_CONDOR_Assigned" + def.Name[len(def.Name)-len(r.Name):], resource: r.Name})
		}
		text, def := v.text(variablesPrefix + string(r.Name))
		none, _ := v.text(unassignedPrefix + string(r.Name))
		for _, item := range splitList(text) {
			variable, ok := parseDeviceVariable(item)
			if !ok {
				v.failf(def, "%q is neither the name of a variable nor NAME=/PATTERN/REPLACEMENT/", macro.Excerpt(item))
			}
			variable.resource, variable.none = r.Name, none
			all = append(all, variable)
		}
	}
	return all
}

func parseDeviceVariable(item string) (variable deviceVariable, ok bool) {
	name, rule, hasRule := strings.Cut(item, "=")
	if variable.name = name; !hasRule || !classad.ValidName(name) {
		return variable, classad.ValidName(name)
	}
	parts := strings.Split(rule, "/")
	if len(parts) != 4 || parts[0] != "" || parts[3] != "" {
		return variable, false
	}
	pattern, err := regexp.Compile(parts[1])
	variable.pattern, variable.replacement = pattern, parts[2]
	return variable, err == nil
}
