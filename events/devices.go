package events

import "maps"

// Devices has the ids of the units of those resources whose units are told apart.
type Devices map[ResourceName][]string

// JoinDevices puts together the two fields in which events have devices.
func JoinDevices(gpuIDs []string, custom Devices) Devices {
	if len(gpuIDs) == 0 {
		return custom
	}
	all := Devices{ResourceGPUs: gpuIDs}
	maps.Copy(all, custom)
	return all
}

// Split undoes [JoinDevices].
func (d Devices) Split() (gpuIDs []string, custom Devices) {
	for name, ids := range d {
		if name == ResourceGPUs {
			continue
		}
		if custom == nil {
			custom = Devices{}
		}
		custom[name] = ids
	}
	return d[ResourceGPUs], custom
}
