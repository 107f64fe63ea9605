package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

const maxSlots = 4096

// slotType is a number of like slots. Type 0 is that of a host that defines none.
type slotType struct {
	id, count     int
	partitionable bool
	shares        shares
	// def is the setting to blame if the slots do not fit.
	def *macro.Def
}

// slot is a slot before its attributes are known.
type slot struct {
	events.SlotAd
	typeID int
}

func (v *view) slotTypes(h hardware) []slotType {
	byID := map[int]slotType{}
	for def := range v.table.All() {
		_, name := splitSubsystem(def.Name)
		number, isCount := strings.CutPrefix(strings.ToUpper(name), "NUM_SLOTS_TYPE_")
		id, err := strconv.Atoi(number)
		if !isCount || err != nil || id < 1 {
			continue
		}
		if count := int(v.number(name, 0, between(0, maxSlots))); count > 0 {
			text, sharesDef := v.text("SLOT_TYPE_" + number)
			t := slotType{id: id, count: count, def: cmp.Or(sharesDef, v.table.Lookup(name))}
			t.partitionable = v.boolean("SLOT_TYPE_"+number+"_PARTITIONABLE", false)
			if t.shares, err = parseShares(text, h.rows(), func(name string) bool { return v.isUncounted(h, name) }); err != nil {
				v.failf(t.def, "%v", err)
			}
			byID[id] = t
		}
	}
	if len(byID) > 0 {
		return slices.SortedFunc(maps.Values(byID), func(a, b slotType) int { return cmp.Compare(a.id, b.id) })
	}
	count := int(v.number("NUM_SLOTS", 0, between(0, maxSlots)))
	return []slotType{{
		count: max(count, 1), partitionable: v.boolean("SLOT_TYPE_0_PARTITIONABLE", count == 0),
		def: cmp.Or(v.table.Lookup("NUM_SLOTS"), v.table.Lookup("NUM_CPUS")),
	}}
}

// isUncounted recognises a resource that a file names, and that the host does not count.
func (v *view) isUncounted(h hardware, name string) bool {
	resource := events.ResourceName(name)
	return !resource.Standard() && !slices.Contains(h.custom, resource) &&
		(v.table.Lookup(resourcePrefix+name) != nil || v.table.Lookup(resourcePrefix+"inventory_"+name) != nil)
}

// slots divides the hardware.
func (v *view) slots(h hardware) []slot {
	types := v.slotTypes(h)
	var slots []slot
	for _, t := range types {
		if len(slots)+t.count > maxSlots {
			v.failf(t.def, "a host may have at most %d slots", maxSlots)
			return nil
		}
		slots = append(slots, slices.Repeat([]slot{{events.SlotAd{Partitionable: t.partitionable}, t.id}}, t.count)...)
	}
	if h.CPUs == 0 || v.err != nil {
		return nil
	}
	devices := make([]events.Devices, len(slots))
	for _, r := range h.rows() {
		ids := h.devices[r.Name]
		for i, amount := range v.divide(types, r, h.Amount(r.Name)) {
			slots[i].Resources = slots[i].With(r.Name, amount)
			if len(ids) == 0 || amount == 0 {
				continue
			}
			if devices[i] == nil {
				devices[i] = events.Devices{}
			}
			devices[i][r.Name], ids = slices.Clone(ids[:amount]), ids[amount:]
		}
	}
	if v.err != nil {
		return nil
	}
	for i := range slots {
		slots[i].GPUIDs, slots[i].Devices = devices[i].Split()
	}
	return slots
}

// divide returns each slot's amount of a resource. The auto slots share evenly what the others leave.
func (v *view) divide(types []slotType, r events.Resource, total int64) []int64 {
	var amounts []int64
	var autos []int
	var needed int64
	for _, t := range types {
		share := t.shares.of(r.Name)
		amount := max(share.of(total), r.Least)
		if needed += amount * int64(t.count); amount > total || needed > total {
			v.failf(t.def, "the slots need %d %s, and the host has %d", max(needed, amount), r.Many, total)
			return nil
		}
		for range t.count {
			if share.kind == autoShare {
				autos = append(autos, len(amounts))
			}
			amounts = append(amounts, amount)
		}
	}
	left := total - needed
	for n, i := range autos {
		amounts[i] += left / int64(len(autos))
		// GPUs and the like are too few to round away: the first slots take the odd ones.
		if r.Bytes == 0 && r.Least == 0 && int64(n) < left%int64(len(autos)) {
			amounts[i]++
		}
	}
	return amounts
}
