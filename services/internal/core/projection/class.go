package projection

import (
	"maps"
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Class is the attributes that like slots share. It never changes.
type Class struct {
	Ad *classad.Ad
	// Start, Rank and Retirement are nil where the slots have none.
	Start, Rank, Retirement *classad.Expr
	Domain                  string
	// Dedicated says that the slots take parallel jobs.
	Dedicated bool

	key     string
	users   int
	reads   []classad.Name
	dynamic bool
}

// defaultScheduler is the DedicatedScheduler of a host that names none.
const defaultScheduler = "DedicatedScheduler@roost"

// takeClass returns the class of a slot with its own attributes, and whether
// it reads more of jobs than any other.
func (s *State) takeClass(host *events.HostAd, own map[string]events.Expression) (*Class, bool) {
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
		return c, false
	}
	c := newClass(ad)
	c.key, c.users, c.Domain = key, 1, host.FilesystemDomain
	s.classes[key] = c
	return c, s.hostReads.add(c, 1)
}

func newClass(ad *classad.Ad) *Class {
	c := &Class{Ad: ad}
	c.Start, _ = ad.Get("Start")
	c.Rank, _ = ad.Get("Rank")
	c.Retirement, _ = ad.Get("MaxJobRetirementTime")
	scheduler, _ := ad.Get("DedicatedScheduler")
	name, _ := scheduler.Eval(&classad.Env{My: ad}).Text()
	c.Dedicated = name != ""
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
