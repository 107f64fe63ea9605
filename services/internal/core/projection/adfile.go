package projection

import (
	"maps"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// AdFile returns the whole ad of a claim's job, packed for its host. Every
// start pays for it, so it looks up no name that it need not.
func (s *State) AdFile(c *Claim) string {
	part, _ := c.Job.Attempt.Part(c.Node)
	ad := s.partAd(&c.Job.Record, part)
	text := make([]byte, 0, 2048)
	named := func(name string) []byte { return append(append(text, name...), " = "...) }
	for _, standard := range standardAttributes {
		value, source := standard.get(ad)
		if expr := s.Expressions.Parse(source); expr != nil {
			text = append(expr.AppendTo(named(standard.name)), '\n')
		} else if value.Kind() != classad.KindUndefined {
			text = append(value.AppendTo(named(standard.name)), '\n')
		}
	}
	for _, name := range slices.Sorted(maps.Keys(part.Attributes)) {
		if standard, ok := standardByName[classad.Fold(name)]; ok {
			if value, source := standard.get(ad); source != "" || value.Kind() != classad.KindUndefined {
				continue
			}
		}
		if expr := s.Expressions.Parse(part.Attributes[name]); expr != nil {
			text = append(expr.AppendTo(named(name)), '\n')
		}
	}
	if devices := c.Devices(); len(devices) > 0 {
		for _, name := range slices.Sorted(maps.Keys(devices)) {
			text = append(classad.String(strings.Join(devices[name], ",")).AppendTo(named("Assigned"+name.Row().Attribute)), '\n')
		}
	}
	return hostapi.PackAd(text)
}
