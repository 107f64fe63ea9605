package classad

const currentTime Name = "currenttime"

const (
	// allocationSteps is the price of a small heap object.
	allocationSteps = 16
	// maxAttrDepth bounds a chain of attributes that each read the next.
	maxAttrDepth = 400
)

// place is where an expression stands, which decides what its names mean.
type place struct {
	nested  *content // the innermost nested ad, if any
	swapped bool     // it is part of Env.Target, so MY and TARGET change places
}

func (p place) top() place { return place{swapped: p.swapped} }

func (p place) other() place { return place{swapped: !p.swapped} }

// inside returns the place of an ad's own attributes.
func (c *content) inside() place {
	if c.top {
		return c.outer
	}
	return place{nested: c, swapped: c.outer.swapped}
}

// listing returns the attributes of an ad value. Only an *Ad can list them.
func (c *content) listing() *Ad {
	ad, _ := c.attrs.(*Ad)
	return ad
}

// binding is what a name was found to mean: a value, or an expression and its place.
type binding struct {
	value Value
	expr  *Expr
	at    place
	found bool
}

// namesAd reports whether name stands for an ad, where no attribute has that name.
func namesAd(name Name) bool {
	switch name {
	case "my", "target", "self", "parent", "root", "toplevel":
		return true
	default:
		return false
	}
}

func (ev *evaluator) topScope(at place) Scope {
	if at.swapped {
		return ev.Target
	}
	return ev.My
}

func (ev *evaluator) attribute(e *Expr, at place) Value {
	// Nearly every reference ends at the first place in which it looks.
	if at.nested == nil && ev.spendBytes(len(e.name)) {
		first := place{swapped: at.swapped != (e.side == Target)}
		if scope := ev.topScope(first); scope != nil {
			if v, expr, ok := scope.Lookup(e.name); ok {
				if expr == nil {
					return v
				}
				return ev.enter(expr, first)
			}
		}
		if e.form == formAttr && e.side == Unscoped {
			return ev.resolve(ev.fallback(e.name, at, true))
		}
		return ev.resolve(ev.implicit(e.name, first))
	}
	return ev.resolve(ev.bind(e, at))
}

// bind finds what an attribute node refers to.
func (ev *evaluator) bind(e *Expr, at place) binding {
	switch {
	case e.side == Target:
		return ev.find(e.name, at.other(), false)
	case e.form == formRootAttr:
		return ev.find(e.name, at.top(), false)
	}
	return ev.find(e.name, at, e.side == Unscoped)
}

// find looks for a name in the ad at a place and in the ads around it, and then,
// if the name has no prefix, in the other ad of the match.
func (ev *evaluator) find(name Name, at place, unscoped bool) binding {
	for in := at; ev.spend(2 + len(name)/bytesPerStep); in = in.nested.outer {
		if b := ev.own(name, in); b.found {
			return b
		}
		if in.nested == nil {
			break
		}
	}
	return ev.fallback(name, at, unscoped)
}

// own looks only in the ad at a place.
func (ev *evaluator) own(name Name, at place) binding {
	scope := ev.topScope(at)
	if at.nested != nil {
		scope = at.nested.attrs
	}
	if scope == nil {
		return binding{}
	}
	v, expr, ok := scope.Lookup(name)
	return binding{value: v, expr: expr, at: at, found: ok}
}

func (ev *evaluator) fallback(name Name, at place, unscoped bool) binding {
	if unscoped && ev.spend(2) {
		if b := ev.own(name, at.other()); b.found {
			return b
		}
	}
	return ev.implicit(name, at)
}

// implicit binds the names that every ad has.
func (ev *evaluator) implicit(name Name, at place) binding {
	switch name {
	case currentTime:
		return binding{value: Int(ev.now().Unix()), found: true}
	case "my", "self":
	case "root", "toplevel":
		at = at.top()
	case "target":
		at = at.other()
	case "parent":
		if at.nested == nil {
			return binding{}
		}
		at = at.nested.outer
	default:
		return binding{}
	}
	if at.nested != nil {
		return binding{value: Value{ref: at.nested}, found: true}
	}
	if ev.topScope(at) == nil {
		return binding{}
	}
	return binding{value: ev.adValue(content{attrs: ev.topScope(at), outer: at, top: true}), found: true}
}

func (ev *evaluator) adValue(c content) Value {
	ev.spend(allocationSteps)
	c.kind = KindAd
	if ad := c.listing(); ad != nil {
		c.size = ad.size
	}
	return Value{ref: &c}
}

func (ev *evaluator) resolve(b binding) Value {
	switch {
	case !b.found:
		return Undefined()
	case b.expr == nil:
		return b.value
	}
	return ev.enter(b.expr, b.at)
}

// enter evaluates an expression that is not part of the current one.
func (ev *evaluator) enter(e *Expr, at place) Value {
	if ev.active.depth >= maxAttrDepth || ev.height+e.height > maxHeight || !ev.spend(2+ev.active.depth/8) {
		return ev.exhaust()
	}
	if !ev.active.push(visit{expr: e, at: at}) {
		return Error()
	}
	ev.height += e.height
	v := ev.eval(e, at)
	ev.height -= e.height
	ev.active.pop()
	return v
}

type visit struct {
	expr *Expr
	at   place
}

// same compares nested ads by their text: each evaluation of one makes a new value.
func (v visit) same(w visit) bool {
	if v.expr != w.expr || v.at.swapped != w.at.swapped {
		return false
	}
	a, b := v.at.nested, w.at.nested
	return a == b || a != nil && b != nil && a.listing() == b.listing()
}

// trail is the stack of attributes being evaluated. A shallow one needs no heap.
type trail struct {
	depth int
	near  [6]visit
	far   []visit
}

// push adds a visit, unless it is there already, which is a cycle.
func (t *trail) push(v visit) bool {
	for _, visits := range [...][]visit{t.near[:min(t.depth, len(t.near))], t.far} {
		for i := range visits {
			if visits[i].expr == v.expr && visits[i].same(v) {
				return false
			}
		}
	}
	if t.depth < len(t.near) {
		t.near[t.depth] = v
	} else {
		t.far = append(t.far, v)
	}
	t.depth++
	return true
}

func (t *trail) pop() {
	if t.depth--; t.depth >= len(t.near) {
		t.far = t.far[:len(t.far)-1]
	}
}
