package condor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/sdk"
)

// view is what condor_status shows.
type view int

const (
	viewSlots view = iota
	viewClaims
	viewStates
	viewGPUs
	viewSchedd
	viewSubmitters
)

// status is condor_status.
type status struct {
	*call
	constraints
	output
	file                string
	limit               int
	view                view
	order               []term
	totalsOnly, compact bool
}

func declareStatus(c *call, flags *flagSet) action {
	s := &status{call: c, limit: -1}
	show := func(names, help string, v view, constraint string) {
		flags.on(names, "", help, func([]string) error {
			if s.view != viewSlots && s.view != v {
				return errors.New("an earlier option asks for another table")
			}
			s.view, s.constraints = v, append(s.constraints, constraint)
			return nil
		})
	}
	s.constraints.declare(flags, "c|onstraint")
	flags.when("av|ailable", "slots that can take a job", func() { s.constraints = append(s.constraints, `State == "Unclaimed"`) })
	show("sta|rtd slot|s", "slots (the default)", viewSlots, "")
	show("cl|aimed r|un", "slots that have a job, and whose", viewClaims, `State == "Claimed"`)
	show("state", "slots, and how long they have been as they are", viewStates, "")
	show("gpu|s", "slots that have GPUs, and of what kind", viewGPUs, hasGPUs)
	show("sc|hedd", "the counts of the pool's one queue", viewSchedd, "")
	show("sub|mitters", "the counts of each user's jobs", viewSubmitters, "")
	flags.toggle("com|pact", "a line for each host", &s.compact)
	flags.on("so|rt", "EXPR", "in the order of this expression (repeats)", func(operands []string) error {
		t, err := parseTerm(operands[0])
		s.order = append(s.order, t)
		return err
	})
	flags.toggle("t|otals", "only the totals", &s.totalsOnly)
	flags.count("lim|it", "at most N slots", &s.limit)
	flags.text("ads", "FILE", "read the slots from a file that -long wrote", &s.file)
	s.output.declare(c, flags)
	return s.run
}

func (s *status) run(ctx context.Context, words []string) error {
	if s.compact && (s.view == viewStates || s.view >= viewSchedd) {
		return errors.New("-compact goes only with the default table, -claimed and -gpus")
	}
	all, err := s.ads(ctx)
	if err != nil {
		return err
	}
	chosen, err := s.choose(all, words)
	switch {
	case err != nil:
		return err
	case s.chosen():
		return s.print(s.out, matching(chosen, ""))
	case len(chosen) == 0:
	case s.view >= viewSchedd:
		s.printQueues(chosen)
	case s.compact:
		s.printCompact(machinesOf(chosen, all))
	default:
		s.printEach(chosen)
	}
	return nil
}

// choose returns the ads to show, in order. With -compact, a partitionable slot stands for its pieces.
func (s *status) choose(all []*ad, words []string) ([]*ad, error) {
	var names []string
	for _, word := range words {
		names = append(names, fmt.Sprintf("Name == %[1]s || Machine == %[1]s", classad.Quote(word)))
	}
	chosen, err := sdk.Collect(matching(all, s.and(anyOf(names))))
	if s.compact {
		wholes := map[string]bool{}
		for _, a := range chosen {
			wholes[a.wholeName()] = wholes[a.wholeName()] || !a.isPiece() || s.view == viewClaims
		}
		chosen = slices.DeleteFunc(slices.Clone(all), func(a *ad) bool { return a.isPiece() || !wholes[a.wholeName()] })
	}
	s.sort(chosen)
	if s.limit >= 0 {
		chosen = chosen[:min(len(chosen), s.limit)]
	}
	return chosen, err
}

// sort puts numbers first, and then all else by its text.
func (s *status) sort(all []*ad) {
	type key struct {
		number float64
		text   string
	}
	keys := map[*ad][]key{}
	for _, t := range s.order {
		for _, a := range all {
			if n, ok := a.eval(t.expr).Number(); ok {
				keys[a] = append(keys[a], key{number: n})
			} else {
				keys[a] = append(keys[a], key{math.Inf(1), strings.ToLower(t.plain(a))})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *ad) int {
		return slices.CompareFunc(keys[a], keys[b], func(x, y key) int { return cmp.Or(cmp.Compare(x.number, y.number), cmp.Compare(x.text, y.text)) })
	})
}

func (s *status) printEach(slots []*ad) {
	if !s.totalsOnly {
		map[view]func([]*ad){viewSlots: s.printSlots, viewClaims: s.printClaims, viewStates: s.printStates, viewGPUs: s.printGPUs}[s.view](slots)
	}
	if s.view == viewStates || s.view == viewGPUs {
		s.printTotals(slots, func(a *ad) string { return a.cell("Activity") })
	} else {
		s.printTotals(slots, func(a *ad) string { return a.cell("Arch") + "/" + a.cell("OpSys") })
	}
}

func (s *status) printCompact(machines []*machine) {
	if !s.totalsOnly {
		map[view]func([]*machine){viewSlots: s.printMachines, viewClaims: s.printMachineUsers, viewGPUs: s.printMachineGPUs}[s.view](machines)
	}
	var slots []*ad
	for _, m := range machines {
		slots = append(slots, m.slots()...)
	}
	if s.view == viewGPUs {
		s.printTotals(slices.DeleteFunc(slots, func(a *ad) bool { return a.integer("GPUs") == 0 }), (*ad).gpuKind)
	} else {
		s.printTotals(slots, (*ad).shortPlatform)
	}
}

func (s *status) ads(ctx context.Context) (all []*ad, err error) {
	if s.file != "" {
		return readAds(s.file, s.now)
	}
	if err := s.connect(); err != nil {
		return nil, err
	}
	if s.view >= viewSchedd {
		return s.queueAds(ctx, s.view == viewSubmitters)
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
