package classad

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Scope is anything that has attributes.
type Scope interface {
	// Lookup returns an attribute as a ready Value with a nil *Expr, or as an
	// expression to evaluate in this scope. It reports false if there is none.
	Lookup(name Name) (Value, *Expr, bool)
}

// Ad is a set of named expressions. The zero Ad is empty and ready for use, and
// a nil *Ad reads as empty. Many goroutines may read an Ad that none changes.
type Ad struct {
	attrs map[Name]attribute
	order []Name
	size  int
}

type attribute struct {
	spelling string
	expr     *Expr
}

func (a attribute) size() int { return len(a.spelling) + a.expr.size }

// ParseAd reads an ad written as "[a = 1; b = 2]", or as one "name = expression"
// a line. The second form has # comments, and the strings of ParseOld.
func ParseAd(text string) (*Ad, error) {
	text = strings.TrimPrefix(text, byteOrderMark)
	if len(text) > maxAdBytes {
		return nil, fmt.Errorf("the ad is %d bytes long, and the limit is %d MiB", len(text), maxAdBytes>>20)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		p := newParser(text, false)
		p.depth = -1 // the attributes are as deep as they would be alone
		ad := p.record()
		if err := p.end(); err != nil {
			return nil, err
		}
		return ad, nil
	}
	ad := &Ad{}
	for i, line := range strings.Split(text, "\n") {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		p := newParser(line, true)
		p.attribute(ad)
		if err := p.end(); err != nil {
			return nil, fmt.Errorf("line %d, %w", i+1, err)
		}
	}
	return ad, nil
}

// Set adds or replaces an attribute.
func (a *Ad) Set(name string, e *Expr) {
	key := Fold(name)
	if old, ok := a.attrs[key]; ok {
		a.size -= old.size()
	} else {
		a.order = append(a.order, key)
	}
	if a.attrs == nil {
		a.attrs = map[Name]attribute{}
	}
	attr := attribute{spelling: name, expr: e}
	a.attrs[key] = attr
	a.size += attr.size()
}

// SetValue sets an attribute to a literal.
func (a *Ad) SetValue(name string, v Value) { a.Set(name, Literal(v)) }

// Get returns an attribute's expression.
func (a *Ad) Get(name string) (*Expr, bool) {
	if a == nil {
		return nil, false
	}
	attr, ok := a.attrs[Fold(name)]
	return attr.expr, ok
}

// Delete removes an attribute, if it is there.
func (a *Ad) Delete(name string) {
	key := Fold(name)
	if old, ok := a.attrs[key]; ok {
		a.size -= old.size()
		delete(a.attrs, key)
		// A new slice, so that deleting inside a loop over All is safe.
		i := slices.Index(a.order, key)
		a.order = slices.Concat(a.order[:i], a.order[i+1:])
	}
}

// Len returns the number of attributes.
func (a *Ad) Len() int {
	if a == nil {
		return 0
	}
	return len(a.order)
}

// All yields the attributes as they were spelled, in the order in which they were first set.
func (a *Ad) All() iter.Seq2[string, *Expr] {
	return func(yield func(string, *Expr) bool) {
		if a == nil {
			return
		}
		for _, key := range a.order {
			if attr, ok := a.attrs[key]; ok && !yield(attr.spelling, attr.expr) {
				return
			}
		}
	}
}

// Lookup implements Scope.
func (a *Ad) Lookup(name Name) (Value, *Expr, bool) {
	if a == nil {
		return Value{}, nil, false
	}
	e := a.attrs[name].expr
	if e != nil && e.form == formLiteral {
		return e.value, nil, true
	}
	return Value{}, e, e != nil
}

// String returns the ad as "[a = 1; b = 2]".
func (a *Ad) String() string { return string(appendAd(nil, a)) }
