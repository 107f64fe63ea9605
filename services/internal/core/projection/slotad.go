package projection

import (
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// SlotAd is a slot as a job that might be matched to it sees it. It notes what
// is read, so that a caller can tell how far an answer holds.
type SlotAd struct {
	Slot *Slot
	// Free is what Cpus, Memory, Disk and GPUs give.
	Free events.Resources
	// ReadSlot is set when an attribute is read that slots of one class need
	// not share, and ReadFree when it is one of Free. The caller resets them.
	ReadSlot, ReadFree bool
}

// SlotAttributes lists the attributes that a slot has besides its class's.
func SlotAttributes() []string {
	return []string{
		"MyType", "Name", "Machine", "SlotID", "SlotType", "PartitionableSlot", "State", "Activity",
		"Cpus", "Memory", "Disk", "GPUs", "TotalSlotCpus", "TotalSlotMemory", "TotalSlotDisk", "TotalSlotGPUs",
		"TotalCpus", "TotalMemory", "TotalDisk", "TotalGPUs", "TotalSlots",
		"TargetType", "SlotWeight", "UidDomain",
	}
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
	case "state":
		return classad.String("Unclaimed"), nil, true
	case "activity":
		return classad.String("Idle"), nil, true
	}
	return ad.Slot.Class.Ad.Lookup(name)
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
	case "totalslotcpus", "totalslotmemory", "totalslotdisk", "totalslotgpus":
		return resource(slot.Total, name[len("totalslot"):])
	case "totalcpus", "totalmemory", "totaldisk", "totalgpus":
		return resource(slot.Host.Total(), name[len("total"):])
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
	switch name {
	case "cpus":
		return classad.Int(int64(r.CPUs)), true
	case "memory":
		return classad.Int(int64(r.Memory)), true
	case "disk":
		return classad.Int(int64(r.Disk)), true
	case "gpus":
		return classad.Int(int64(r.GPUs)), true
	}
	return classad.Value{}, false
}
