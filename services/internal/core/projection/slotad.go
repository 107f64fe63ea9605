package projection

import (
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// SlotAd is a slot as a job that might be matched to it sees it. It notes what
// is read, so that a caller can tell how far an answer holds.
type SlotAd struct {
	Slot *Slot
	// Free is what Cpus, Memory and the other resources' attributes give.
	Free events.Resources
	// ReadSlot is set when an attribute is read that slots of one class need
	// not share, and ReadFree when it is one of Free. The caller resets them.
	ReadSlot, ReadFree bool
}

// Attributes lists those that a slot has besides its class's.
func (slot *Slot) Attributes() []string {
	names := []string{
		"MyType", "Name", "Machine", "SlotID", "SlotType", "PartitionableSlot", "State", "Activity",
		"TotalSlots", "TargetType", "SlotWeight", "UidDomain",
	}
	add := func(r events.Resource) {
		names = append(names, r.Attribute, "TotalSlot"+r.Attribute, "Total"+r.Attribute)
	}
	for _, r := range events.StandardResources() {
		add(r)
	}
	for _, name := range slot.Class.customResources() {
		add(name.Row())
	}
	return names
}

// Devices returns the ids of the slot's devices.
func (slot *Slot) Devices() events.Devices {
	ad := &slot.Host.Ad.Slots[slot.Number-1]
	return events.JoinDevices(ad.GPUIDs, ad.Devices)
}

// Lookup implements [classad.Scope].
func (ad *SlotAd) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if value, ok := resource(ad.Free, name); ok {
		ad.ReadFree = true
		return value, nil, true
	}
	if value, ok := ad.own(name); ok {
		ad.ReadSlot = true
		return value, nil, true
	}
	switch name {
	case "mytype":
		return classad.String("Machine"), nil, true
	case "targettype":
		return classad.String("Job"), nil, true
	case "slotweight":
		return ad.Lookup("cpus")
	case "uiddomain":
		// It is the domain of User and RemoteOwner, unless the host names its own.
		if _, own := ad.Slot.Class.Ad.Get("UidDomain"); !own {
			return classad.String("roost"), nil, true
		}
	case "availablegpus":
		ad.ReadSlot = true
		return classad.Value{}, ad.Slot.gpuList, ad.Slot.gpuList != nil
	case "state":
		return classad.String("Unclaimed"), nil, true
	case "activity":
		return classad.String("Idle"), nil, true
	}
	if value, expr, ok := ad.Slot.Class.Ad.Lookup(name); ok {
		return value, expr, true
	}
	value, ok := ad.custom(name)
	return value, nil, ok
}

// customResources lists the custom resources of slots of this class.
func (c *Class) customResources() (names []events.ResourceName) {
	const attribute classad.Name = "machineresources"
	value, expr, ok := c.Ad.Lookup(attribute)
	if !ok {
		return nil
	} else if expr != nil {
		value, _ = expr.Constant()
	}
	list, _ := value.Text()
	for name := range strings.FieldsSeq(list) {
		if name := events.ResourceName(strings.ToLower(name)); !name.Standard() {
			names = append(names, name)
		}
	}
	return names
}

// custom gives the amounts of a custom resource, as Fpga, TotalSlotFpga and TotalFpga.
func (ad *SlotAd) custom(name classad.Name) (classad.Value, bool) {
	for _, resource := range ad.Slot.Class.customResources() {
		switch prefix, _ := strings.CutSuffix(string(name), string(resource)); {
		case len(prefix) == len(name):
		case prefix == "":
			ad.ReadFree = true
			return classad.Int(ad.Free.Amount(resource)), true
		case prefix == "totalslot":
			ad.ReadSlot = true
			return classad.Int(ad.Slot.Total.Amount(resource)), true
		case prefix == "total":
			ad.ReadSlot = true
			return classad.Int(ad.Slot.Host.Total().Amount(resource)), true
		}
	}
	return classad.Value{}, false
}

func (ad *SlotAd) own(name classad.Name) (classad.Value, bool) {
	slot := ad.Slot
	switch name {
	case "name":
		return classad.String(string(slot.Name)), true
	case "machine":
		return classad.String(string(slot.Host.Name)), true
	case "slotid":
		return classad.Int(int64(slot.Number)), true
	case "partitionableslot":
		return classad.Bool(slot.Partitionable), true
	case "slottype":
		if slot.Partitionable {
			return classad.String("Partitionable"), true
		}
		return classad.String("Static"), true
	case "totalslots":
		return classad.Int(int64(len(slot.Host.Slots))), true
	}
	if rest, ok := strings.CutPrefix(string(name), "totalslot"); ok {
		return resource(slot.Total, classad.Name(rest))
	}
	if rest, ok := strings.CutPrefix(string(name), "total"); ok && events.ResourceName(rest).Standard() {
		return resource(slot.Host.Total(), classad.Name(rest))
	}
	return classad.Value{}, false
}

// Total adds up the host's slots.
func (h *Host) Total() (total events.Resources) {
	for _, slot := range h.Slots {
		total = total.Plus(slot.Total)
	}
	return total
}

func resource(r events.Resources, name classad.Name) (classad.Value, bool) {
	if resource := events.ResourceName(name); resource.Standard() {
		return classad.Int(r.Amount(resource)), true
	}
	return classad.Value{}, false
}
