package condor

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/sdk"
)

// ad is a job's, slot's or user's ClassAd at one moment. A table reads few of
// its attributes, so each is parsed only when it is looked up.
type ad struct {
	attributes map[classad.Name]attribute
	now        time.Time
}

type attribute struct {
	name string
	text events.Expression
}

// ads yields ads, or an error and then no more.
type ads = iter.Seq2[*ad, error]

func newAd(texts map[string]events.Expression, now time.Time) *ad {
	a := &ad{attributes: make(map[classad.Name]attribute, len(texts)), now: now}
	for name, text := range texts {
		a.attributes[classad.Fold(name)] = attribute{name, text}
	}
	return a
}

func newAttribute(name string, value fmt.Stringer) attribute {
	return attribute{name, events.Expression(value.String())}
}

func (a *ad) set(name string, value classad.Value) {
	a.attributes[classad.Fold(name)] = newAttribute(name, value)
}

func (a *ad) setText(name, text string) { a.set(name, classad.String(text)) }

func (a *ad) setInteger(name string, n int) { a.set(name, classad.Int(int64(n))) }

func (a *ad) unset(names ...string) {
	for _, name := range names {
		delete(a.attributes, classad.Fold(name))
	}
}

// Lookup implements [classad.Scope].
func (a *ad) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	found, ok := a.attributes[name]
	if !ok {
		return classad.Undefined(), nil, false
	}
	expr, err := classad.Parse(string(found.text))
	if err != nil {
		return classad.Error(), nil, true
	}
	return classad.Value{}, expr, true
}

func (a *ad) eval(expr *classad.Expr) classad.Value {
	return expr.Eval(&classad.Env{My: a, Now: a.now})
}

func (a *ad) value(name string) classad.Value {
	value, expr, _ := a.Lookup(classad.Fold(name))
	if expr != nil {
		return a.eval(expr)
	}
	return value
}

// text, integer and real give the zero value for an attribute of another type.
func (a *ad) text(name string) string {
	text, _ := a.value(name).Text()
	return text
}

func (a *ad) integer(name string) int {
	n, _ := a.value(name).Int()
	return int(n)
}

func (a *ad) real(name string) float64 {
	n, _ := a.value(name).Number()
	return n
}

// sorted returns the attributes that are wanted, or all if none is, by name.
func (a *ad) sorted(wanted []classad.Name) []attribute {
	var list []attribute
	for _, name := range slices.Sorted(maps.Keys(a.attributes)) {
		if len(wanted) == 0 || slices.Contains(wanted, name) {
			list = append(list, a.attributes[name])
		}
	}
	return list
}

// readAds reads ads as -long prints them, or as a history file has them. Each
// is as of the time that it names.
func readAds(path string, now time.Time) ([]*ad, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := macro.ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var all []*ad
	current := newAd(nil, now)
	for i, line := range strings.Split(text+"\n", "\n") {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "***") {
			if err := current.readLine(line); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
			}
		} else if len(current.attributes) > 0 {
			current.now = time.Unix(cmp.Or(int64(current.integer("ServerTime")), int64(current.integer("MyCurrentTime")), now.Unix()), 0)
			all, current = append(all, current), newAd(nil, now)
		}
	}
	return all, nil
}

func (a *ad) readLine(line string) error {
	if line[0] == '#' {
		return nil
	}
	name, text, _ := strings.Cut(line, "=")
	if name = strings.TrimSpace(name); !classad.ValidName(name) {
		return fmt.Errorf("%q is not name = expression", macro.Excerpt(line))
	}
	expr, err := classad.ParseOld(text)
	if err == nil {
		a.attributes[classad.Fold(name)] = attribute{name, events.Expression(expr.String())}
	}
	return err
}

// matching yields the ads of which a constraint is true. An empty one admits all.
func matching(all []*ad, constraint events.Expression) ads {
	return func(yield func(*ad, error) bool) {
		expr, err := classad.Parse(string(cmp.Or(constraint, "true")))
		if err != nil {
			yield(nil, err)
			return
		}
		for _, a := range all {
			if a.eval(expr).IsTrue() && !yield(a, nil) {
				return
			}
		}
	}
}

// having yields those of some ads of which a constraint is true.
func having(all ads, constraint events.Expression) (ads, error) {
	list, err := sdk.Collect(all)
	return matching(list, constraint), err
}

// first yields at most limit ads, or all if it is negative.
func first(all ads, limit int) ads {
	return func(yield func(*ad, error) bool) {
		if limit == 0 {
			return
		}
		n := 0
		for a, err := range all {
			if n++; !yield(a, err) || n == limit {
				return
			}
		}
	}
}

// each calls visit for every ad, up to the first error.
func each(all ads, visit func(*ad)) error {
	for a, err := range all {
		if err != nil {
			return err
		}
		visit(a)
	}
	return nil
}
