package projection

import (
	"maps"
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/feature"
)

// Class is the attributes that like slots share. It never changes.
type Class struct {
	Ad *classad.Ad
	// Start, Rank and Retirement are nil where the slots have none.
	Start, Rank, Retirement *classad.Expr
	Domain                  string
	// Dedicated says that the slots take parallel jobs.
	Dedicated bool
	// Group is their ParallelSchedulingGroup, or empty.
	Group string
	// Features is what their agent can do for a job.
	Features feature.Set

	key     string
	users   int
	reads   []classad.Name
	dynamic bool
}

// Suits reports whether the slots meet all of some needs. Every match asks it.
func (c *Class) Suits(n Needs) bool {
	return c.TakesUniverse(n) && c.InDomain(n) && c.Features.Covers(n.Features) && (!n.OneGroup || c.Group != "")
}

// TakesUniverse reports whether the slots take that sort of job.
func (c *Class) TakesUniverse(n Needs) bool { return n.Universe != events.Parallel || c.Dedicated }

// InDomain reports whether the slots can reach the jobs' files.
func (c *Class) InDomain(n Needs) bool { return n.Domain == "" || n.Domain == c.Domain }

// defaultScheduler is the DedicatedScheduler of a host that names none.
const defaultScheduler = "DedicatedScheduler@roost"

// takeClass returns the class of a slot with its own attributes.
func (s *State) takeClass(host *events.HostAd, own map[string]events.Expression) *Class {
	ad := new(classad.Ad)
	ad.SetValue("DedicatedScheduler", classad.String(defaultScheduler))
	ad.SetValue("FileSystemDomain", classad.String(host.FilesystemDomain))
	for _, attributes := range []map[string]events.Expression{host.Attributes, own} {
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			if expr := s.Expressions.Parse(attributes[name]); expr != nil {
				ad.Set(name, expr)
			}
		}
	}
	key := classad.Quote(host.FilesystemDomain) + ad.String()
	if c := s.classes[key]; c != nil {
		c.users++
		return c
	}
	c := newClass(ad)
	c.key, c.users, c.Domain = key, 1, host.FilesystemDomain
	s.classes[key] = c
	s.hostReads.add(c, 1)
	return c
}

func newClass(ad *classad.Ad) *Class {
	c := &Class{Ad: ad, Features: feature.Offered(ad)}
	c.Start, _ = ad.Get("Start")
	c.Rank, _ = ad.Get("Rank")
	c.Retirement, _ = ad.Get("MaxJobRetirementTime")
	text := func(name string) (text string) {
		if expr, ok := ad.Get(name); ok {
			text, _ = expr.Eval(&classad.Env{My: ad}).Text()
		}
		return text
	}
	c.Dedicated, c.Group = text("DedicatedScheduler") != "", text("ParallelSchedulingGroup")
	for _, expr := range ad.All() {
		c.dynamic = c.dynamic || expr.Dynamic()
		for _, ref := range expr.References() {
			if _, _, own := ad.Lookup(ref.Name); ref.Scope == classad.Target || ref.Scope == classad.Unscoped && !own {
				c.reads = append(c.reads, ref.Name)
			}
		}
	}
	slices.Sort(c.reads)
	c.reads = slices.Compact(c.reads)
	return c
}

func (s *State) dropClass(c *Class) {
	if c == nil {
		return
	}
	if c.users--; c.users == 0 {
		delete(s.classes, c.key)
		s.hostReads.add(c, -1)
	}
}
