package probe

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// What one probe may publish.
const (
	maxLine       = 8 << 10
	maxName       = 100
	maxAttributes = 200
	maxAdBytes    = 32 << 10
	maxAds        = 64
)

// ad is the lines up to one that begins with a dash. It takes the place of the last with its tag.
type ad struct {
	tag        string
	attributes map[string]events.Expression
	// selectors say which slots it is for, by the lower-case name of the attribute that did.
	selectors map[string]string
	size      int
}

// output reads what one run prints.
type output struct {
	probe *probe

	mu      sync.Mutex
	line    []byte
	current ad
	// tags are those that the run has published.
	tags    []string
	problem error
	ended   bool
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for piece := range bytes.Lines(p) {
		o.line = append(o.line, piece[:min(len(piece), maxLine+1-len(o.line))]...)
		if piece[len(piece)-1] == '\n' {
			o.readLine()
		}
	}
	return len(p), nil
}

func (o *output) readLine() {
	line, long := strings.TrimSpace(strings.TrimPrefix(string(o.line), "\ufeff")), len(o.line) > maxLine
	o.line = o.line[:0]
	switch {
	case o.ended || line == "" || line[0] == '#':
	case line[0] == '-':
		words := slices.DeleteFunc(strings.Fields(line[1:]), func(word string) bool { return strings.Contains(word, ":") || word == "true" || word == "false" })
		o.current.tag = strings.Join(words, " ")
		o.publish()
	case long:
		o.problem = cmp.Or(o.problem, fmt.Errorf("%q is past the limit of %d bytes for a line", macro.Excerpt(line), maxLine))
	default:
		o.problem = cmp.Or(o.problem, o.current.read(o.probe.Prefix, line))
	}
}

func (a *ad) read(prefix, line string) error {
	name, text, _ := strings.Cut(line, "=")
	name = strings.TrimSpace(name)
	expr, err := classad.ParseOld(text)
	if err != nil || !classad.ValidName(name) || len(prefix+name) > maxName || !utf8.ValidString(line) {
		return fmt.Errorf("it printed %q, which is not Name = expression", macro.Excerpt(line))
	}
	if a.size += len(line); a.size > maxAdBytes || len(a.attributes) >= maxAttributes {
		return fmt.Errorf("it printed more than %d attributes or %d bytes in one ad", maxAttributes, maxAdBytes)
	}
	if a.attributes == nil {
		a.attributes, a.selectors = map[string]events.Expression{}, map[string]string{}
	}
	switch folded := strings.ToLower(name); folded {
	case "slotmergeconstraint", "slotname", "name", "slotid":
		a.selectors[folded] = expr.String()
	default:
		overlay(a.attributes, map[string]events.Expression{prefix + name: events.Expression(expr.String())})
	}
	return nil
}

func (o *output) publish() {
	next := o.current
	o.current = ad{}
	if !slices.Contains(o.tags, next.tag) {
		if len(o.tags) == maxAds {
			o.problem = cmp.Or(o.problem, fmt.Errorf("it printed more than %d ads", maxAds))
			return
		}
		o.tags = append(o.tags, next.tag)
	}
	o.probe.change(func(ads []ad) []ad {
		if i := slices.IndexFunc(ads, func(a ad) bool { return a.tag == next.tag }); i >= 0 {
			ads[i] = next
			return ads
		}
		return append(ads, next)
	})
	o.probe.report()
}

// end takes the last ad if it is whole, and returns the first line that could not be read.
func (o *output) end(whole bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if whole {
		if o.readLine(); len(o.current.attributes) > 0 {
			o.publish()
		}
	}
	o.ended = true
	o.probe.change(func(ads []ad) []ad {
		return slices.DeleteFunc(ads, func(a ad) bool { return !slices.Contains(o.tags, a.tag) })
	})
	return o.problem
}

func (p *probe) change(change func([]ad) []ad) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	before := p.ads
	p.ads = change(slices.Clone(before))
	if !slices.EqualFunc(before, p.ads, func(a, b ad) bool {
		return maps.Equal(a.attributes, b.attributes) && maps.Equal(a.selectors, b.selectors)
	}) {
		select {
		case p.set.Changed <- struct{}{}:
		default:
		}
	}
}

// overlay sets attributes, in place of those with the same names in any letter case.
func overlay(onto, attributes map[string]events.Expression) {
	for name, text := range attributes {
		maps.DeleteFunc(onto, func(other string, _ events.Expression) bool { return strings.EqualFold(name, other) })
		onto[name] = text
	}
}
