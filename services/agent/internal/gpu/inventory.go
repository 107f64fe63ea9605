// Package gpu finds the host's GPUs, and says what a job that is given some of them may see.
package gpu

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
)

// Device is a card, or a MIG instance.
type Device struct {
	events.GPU
	// Index numbers a card among its vendor's, as that one's tools do. It is -1 for a MIG instance.
	Index int `json:"index"`
	// Nodes are the numbers of the device files through which it is used.
	Nodes []uint64 `json:"nodes,omitempty"`
}

// Inventory is all that was found. It does not change.
type Inventory struct {
	Devices []Device `json:"devices,omitempty"`
	// Offered has the ids of those that jobs get, unless the config names others.
	Offered []string `json:"offered,omitempty"`
}

// find takes a device's id, a start of its UUID that no other has, or a card's number.
func (inv Inventory) find(id string) *Device {
	const shortest = len("GPU-0000")
	index, err := strconv.Atoi(strings.TrimPrefix(id, "CUDA"))
	var found *Device
	for i := range inv.Devices {
		switch d := &inv.Devices[i]; {
		case strings.EqualFold(d.ID, id), err == nil && index >= 0 && d.Index == index:
			return d
		case len(id) < shortest || !strings.HasPrefix(strings.ToLower(d.UUID), strings.ToLower(id)):
		case found != nil:
			return nil
		default:
			found = d
		}
	}
	return found
}

// Describe returns the properties of the GPU that an id stands for, with the id that it was found under.
func (inv Inventory) Describe(id string) (events.GPU, bool) {
	if d := inv.find(id); d != nil {
		return d.GPU, true
	}
	return events.GPU{}, false
}

// Hideable reports whether there are GPUs, and the device files of each are known.
func (inv Inventory) Hideable() bool {
	return len(inv.Devices) > 0 && !slices.ContainsFunc(inv.Devices, func(d Device) bool { return len(d.Nodes) == 0 })
}

// Grant returns the variables that point a job at its GPUs, and if hide is set the
// device files of all others. For an id that stands for no known GPU it can tell neither.
func (inv Inventory) Grant(ids []string, hide bool) (variables map[string]string, hidden []uint64) {
	if len(inv.Devices) == 0 {
		return nil, nil
	}
	var own []uint64
	var nvidia, amd, ordinals []string
	for _, id := range ids {
		d := inv.find(id)
		if d == nil {
			return nil, nil
		}
		if own = append(own, d.Nodes...); d.Vendor == events.NVIDIA {
			// Numbers would not do: CUDA counts only the cards that it can open.
			nvidia = append(nvidia, d.UUID)
			continue
		}
		ordinal := strconv.Itoa(len(amd))
		switch ordinals = append(ordinals, ordinal); {
		case d.UUID != "":
			amd = append(amd, d.UUID)
		case hide:
			amd = append(amd, ordinal)
		default:
			amd = append(amd, strconv.Itoa(d.Index))
		}
	}
	cuda := strings.Join(nvidia, ",")
	variables = map[string]string{"CUDA_VISIBLE_DEVICES": cuda, "NVIDIA_VISIBLE_DEVICES": cmp.Or(cuda, "none")}
	if inv.has(events.AMD) {
		// HIP numbers what ROCR leaves, and some of its programs read CUDA's variable for that.
		variables["ROCR_VISIBLE_DEVICES"], variables["HIP_VISIBLE_DEVICES"] = strings.Join(amd, ","), strings.Join(ordinals, ",")
		if !inv.has(events.NVIDIA) {
			variables["CUDA_VISIBLE_DEVICES"] = variables["HIP_VISIBLE_DEVICES"]
		}
	}
	if hide {
		hidden = inv.nodesBut(own)
	}
	return variables, hidden
}

func (inv Inventory) has(vendor events.GPUVendor) bool {
	return slices.ContainsFunc(inv.Devices, func(d Device) bool { return d.Vendor == vendor })
}

func (inv Inventory) nodesBut(own []uint64) (others []uint64) {
	for i := range inv.Devices {
		others = append(others, inv.Devices[i].Nodes...)
	}
	slices.Sort(others)
	return slices.DeleteFunc(slices.Compact(others), func(node uint64) bool { return slices.Contains(own, node) })
}

// visible reads a variable such as CUDA_VISIBLE_DEVICES, in which -1 ends the list.
func visible(text string) []string {
	ids := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if end := slices.Index(ids, "-1"); end >= 0 {
		return ids[:end]
	}
	return ids
}
