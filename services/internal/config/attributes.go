package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	dedicatedScheduler = "DedicatedScheduler"
	maxAttributes      = 1000
	// maxAdSize keeps a host's ad well inside one request and one commit.
	maxAdSize = 4 << 20
)

var (
	// slotSetting parts SLOT2_NAME and SLOT_TYPE_1_NAME.
	slotSetting = lazy.Regexp(`(?i)^(slot(?:_type_)?\d+_)(.+)$`)
)

func attributeLists() []string {
	return []string{"STARTD_ATTRS", "STARTD_EXPRS", "SYSTEM_STARTD_ATTRS"}
}

// expression is an attribute or a policy setting of a slot.
type expression struct {
	name, text string
	expr       *classad.Expr
	advertised bool
}

// expressions are keyed by lower-case name.
type expressions map[string]expression

func (e expressions) get(name string) expression { return e[strings.ToLower(name)] }

// describer works out the expressions of a host and of its slots.
type describer struct {
	*view
	host, flags expressions
	// overrides has the names that follow each lower-case prefix such as "slot2_".
	overrides map[string][]string
	// size is about that of the ad so far, and last is where its latest part was defined.
	size int
	last macro.Pos
}

// describe fills in the attributes and policies of a host with these slots.
func (v *view) describe(host *Host, slots []slot, flags map[string]events.Expression) {
	d := &describer{view: v, host: expressions{}, flags: expressions{}, overrides: map[string][]string{}}
	for def := range v.table.All() {
		_, name := splitSubsystem(def.Name)
		if match := slotSetting().FindStringSubmatch(strings.ToLower(name)); match != nil {
			d.overrides[match[1]] = append(d.overrides[match[1]], match[2])
		}
	}
	d.readHost(flags)
	host.Ad.Attributes, host.Policy = d.advertise(d.host, nil), d.host.policy()
	for i, s := range slots {
		policy := host.Policy
		prefixes := []string{fmt.Sprintf("slot_type_%d_", s.typeID), fmt.Sprintf("slot%d_", i+1)}
		if v.err == nil && len(d.overrides[prefixes[0]])+len(d.overrides[prefixes[1]]) > 0 {
			own := d.slotExpressions(prefixes)
			s.Attributes, policy = d.advertise(own, host.Ad.Attributes), own.policy()
		}
		host.Ad.Slots, host.SlotPolicies = append(host.Ad.Slots, s.SlotAd), append(host.SlotPolicies, policy)
	}
}

func (d *describer) readHost(flags map[string]events.Expression) {
	for _, s := range new(Policy).settings() {
		expr, err := classad.Parse(s.fallback)
		d.keep(err)
		d.host[strings.ToLower(s.name)] = expression{s.name, s.fallback, expr, s.advertised}
		d.read(d.host, "", s.name)
	}
	d.readLists(d.host, "")
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		e := expression{name: name, text: string(flags[name]), advertised: true}
		if old := d.host.get(name); old.name != "" {
			e.name = old.name
		}
		if e.text == "" && e.name == dedicatedScheduler {
			e.text = `""`
		}
		var err error
		if e.expr, err = classad.Parse(e.text); err != nil {
			d.keep(fmt.Errorf("--attr %s: %q is not an expression: %w%s", name, macro.Excerpt(e.text), err, expressionHint(e.text, "")))
		} else if !classad.ValidName(name) {
			d.keep(fmt.Errorf("--attr %q: a name has letters, digits and _, and no digit first", macro.Excerpt(name)))
		}
		d.flags[strings.ToLower(name)] = e
	}
	maps.Copy(d.host, d.flags)
}

// read gives an expression that e knows the value of the setting prefix+name, if there is one.
func (d *describer) read(e expressions, prefix, name string) {
	entry, known := e[strings.ToLower(name)]
	if !known {
		return
	}
	text, expr := d.expression(prefix + name)
	if expr == nil && entry.name == dedicatedScheduler && d.table.Lookup(prefix+name) != nil {
		text = `""`
	}
	if text != "" {
		entry.text, entry.expr = text, expr
		e[strings.ToLower(name)] = entry
		d.grow(len(text))
		d.last = d.table.Lookup(prefix + name).Pos
	}
}

func (d *describer) grow(size int) {
	if d.size += size; d.size > maxAdSize {
		d.keep(d.last.Errorf("the attributes of the host's slots are larger than the limit of %d MiB", maxAdSize>>20))
	}
}

// readLists adds the names in STARTD_ATTRS and its like, with the values that they have without a prefix.
func (d *describer) readLists(e expressions, prefix string) {
	for _, list := range attributeLists() {
		text, def := d.text(prefix + list)
		for _, name := range splitList(text) {
			entry, known := e[strings.ToLower(name)]
			if !classad.ValidName(name) {
				d.failf(def, "%q is not the name of an attribute", macro.Excerpt(name))
			} else if len(e) > maxAttributes {
				d.failf(def, "a slot may have at most %d attributes", maxAttributes)
			}
			if d.err != nil {
				return
			}
			if entry.advertised = true; !known {
				entry.name = name
			}
			if e[strings.ToLower(name)] = entry; !known {
				d.read(e, "", name)
			}
		}
	}
}

// slotExpressions applies the settings with each prefix in turn to those of the host.
func (d *describer) slotExpressions(prefixes []string) expressions {
	const sizeOfEntry = 16
	own := maps.Clone(d.host)
	d.grow(sizeOfEntry * len(own))
	for _, prefix := range prefixes {
		d.grow(len(d.overrides[prefix]))
		d.readLists(own, prefix)
	}
	for _, prefix := range prefixes {
		for _, name := range d.overrides[prefix] {
			d.read(own, prefix, name)
		}
	}
	maps.Copy(own, d.flags)
	return own
}

// advertise returns the attributes that differ from those inherited.
func (d *describer) advertise(e expressions, inherited map[string]events.Expression) (attributes map[string]events.Expression) {
	named := map[string]bool{}
	for _, entry := range e {
		if entry.expr != nil {
			for _, reference := range entry.expr.References() {
				named[string(reference.Name)] = true
			}
		}
	}
	for key, entry := range e {
		if text := events.Expression(entry.text); (entry.advertised || named[key]) && text != "" && inherited[entry.name] != text {
			put(&attributes, entry.name, text)
		}
	}
	return attributes
}
