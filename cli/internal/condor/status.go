package condor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/sdk"
)

// status is condor_status.
type status struct {
	*call
	constraints
	output
	file                string
	limit               int
	totalsOnly, claimed bool
}

func declareStatus(c *call, flags *flagSet) action {
	s := &status{call: c, limit: -1}
	s.constraints.declare(flags, "c|onstraint")
	flags.when("av|ailable", "slots that can take a job", func() { s.constraints = append(s.constraints, `State == "Unclaimed"`) })
	flags.when("cl|aimed r|un", "slots that have a job, and whose", func() {
		s.constraints, s.claimed = append(s.constraints, `State == "Claimed"`), true
	})
	flags.when("sta|rtd slot|s", "slots (the default)", func() {})
	flags.toggle("t|otals", "only the totals", &s.totalsOnly)
	flags.count("lim|it", "at most N slots", &s.limit)
	flags.text("ads", "FILE", "read the slots from a file that -long wrote", &s.file)
	s.output.declare(flags)
	return s.run
}

func (s *status) run(ctx context.Context, words []string) error {
	var names []string
	for _, word := range words {
		names = append(names, fmt.Sprintf("Name == %[1]s || Machine == %[1]s", classad.Quote(word)))
	}
	all, err := s.slots(ctx)
	if err != nil {
		return err
	}
	chosen := first(matching(all, s.and(anyOf(names))), s.limit)
	if s.chosen() {
		return s.print(s.out, chosen)
	}
	slots, err := sdk.Collect(chosen)
	if err != nil || len(slots) == 0 {
		return err
	}
	switch {
	case s.totalsOnly:
	case s.claimed:
		s.printClaims(slots)
	default:
		s.printSlots(slots)
	}
	s.printTotals(slots)
	return nil
}

func (s *status) slots(ctx context.Context) (all []*ad, err error) {
	if s.file != "" {
		return readAds(s.file, s.now)
	}
	if err := s.connect(); err != nil {
		return nil, err
	}
	for slot, err := range s.client.Slots(ctx, sdk.SlotFilter{}, sdk.WithAd()) {
		if err != nil {
			return nil, err
		}
		a := newAd(slot.Ad, s.now)
		a.set("MyCurrentTime", classad.Int(s.now.Unix()))
		all = append(all, a)
	}
	return all, nil
}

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

// stateColumn counts the slots in one state.
type stateColumn struct {
	heading, state string
}

func (s *status) printTotals(slots []*ad) {
	counts, sum := map[string]map[string]int{}, map[string]int{}
	for _, a := range slots {
		platform := a.cell("Arch") + "/" + a.cell("OpSys")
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
