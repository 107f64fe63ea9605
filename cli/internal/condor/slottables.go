package condor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// unknown is how HTCondor shows an attribute that an ad lacks.
const unknown = "[????]"

func (a *ad) load() string {
	if load, ok := a.value("CondorLoadAvg").Number(); ok {
		return fmt.Sprintf("%6.3f", load)
	}
	return unknown
}

// slotLines prints a table whose lines start with the slot's name and platform.
func (s *status) slotLines(slots []*ad, heading string, rest func(*ad) string) {
	width := widest(slots, 34, func(a *ad) string { return a.cell("Name") })
	s.sayf("%-*s OpSys      Arch     %s", width, "Name", heading)
	s.sayf("")
	for _, a := range slots {
		s.sayf("%-*s %-10s %-8s %s", width, a.cell("Name"), cmp.Or(a.cell("OpSys"), unknown), cmp.Or(a.cell("Arch"), unknown), rest(a))
	}
}

func (s *status) printSlots(slots []*ad) {
	width := widest(slots, 4, func(a *ad) string { return strconv.Itoa(a.integer("Memory")) })
	s.slotLines(slots, fmt.Sprintf("State     Activity LoadAv %-*s  ActvtyTime", width, "Mem"), func(a *ad) string {
		return fmt.Sprintf("%-9s %-8s %s %*d %11s", a.cell("State"), a.cell("Activity"), a.load(), width, a.integer("Memory"),
			duration(int(a.now.Unix())-a.integer("EnteredCurrentActivity")))
	})
}

func (s *status) printClaims(slots []*ad) {
	s.slotLines(slots, "LoadAv RemoteUser           JobId", func(a *ad) string {
		return fmt.Sprintf("%s %-20s %s", a.load(), a.cell("RemoteUser"), a.cell("JobId"))
	})
}

func (s *status) printStates(slots []*ad) {
	names := widest(slots, 4, func(a *ad) string { return a.cell("Name") })
	memory := widest(slots, 4, func(a *ad) string { return strconv.Itoa(a.integer("Memory")) })
	s.sayf("%-*s Cpu %*s LoadAv  KbdIdle    State       StateTime  Activ   ActvtyTime", names, "Name", memory, "Mem ")
	s.sayf("")
	for _, a := range slots {
		since := func(name string) string { return duration(int(a.now.Unix()) - a.integer(name)) }
		s.sayf("%-*s %3d %*d %s %11s %-10s %11s %-6s %11s", names, a.cell("Name"), a.integer("Cpus"), memory, a.integer("Memory"), a.load(),
			duration(a.integer("KeyboardIdle")), a.cell("State"), since("EnteredCurrentState"), a.cell("Activity"), since("EnteredCurrentActivity"))
	}
}

// stateColumn counts the slots in one state.
type stateColumn struct {
	heading, state string
}

func (s *status) printTotals(slots []*ad, label func(*ad) string) {
	counts, sum := map[string]map[string]int{}, map[string]int{}
	for _, a := range slots {
		platform := label(a)
		if counts[platform] == nil {
			counts[platform] = map[string]int{}
		}
		for _, row := range []map[string]int{counts[platform], sum} {
			row["Total"]++
			row[a.text("State")]++
		}
	}
	columns := []stateColumn{
		{"Total", "Total"}, {"Owner", "Owner"}, {"Claimed", "Claimed"}, {"Unclaimed", "Unclaimed"}, {"Matched", "Matched"},
		{"Preempting", "Preempting"}, {" Drain", "Drained"}, {"Backfill", "Backfill"}, {"BkIdle", "BkIdle"},
	}
	if s.view == viewStates || s.view == viewGPUs {
		columns[2], columns[3], columns[4], columns[5] = columns[3], columns[2], columns[5], columns[4]
	}
	// Roost's own states come last, and only where there are any, so that HTCondor's keep their places.
	for _, state := range []string{"Exhausted", "Unhealthy", "Absent"} {
		if sum[state] > 0 {
			columns = append(columns, stateColumn{state, state})
		}
	}
	platforms := slices.Sorted(maps.Keys(counts))
	width := widest(platforms, 12, func(platform string) string { return platform }) + 2
	line := func(label string, cell func(stateColumn) string) {
		text := fmt.Sprintf("%*s", width, label)
		for _, c := range columns {
			text += fmt.Sprintf(" %*s", len(c.heading), cell(c))
		}
		s.sayf("%s", text)
	}
	s.sayf("")
	line("", func(c stateColumn) string { return c.heading })
	s.sayf("")
	for _, platform := range platforms {
		line(platform, func(c stateColumn) string { return strconv.Itoa(counts[platform][c.state]) })
	}
	s.sayf("")
	line("Total", func(c stateColumn) string { return strconv.Itoa(sum[c.state]) })
}
