package pcre

import (
	"regexp/syntax"
	"strings"
)

const (
	// keptGroups is how many groups a Match remembers: \0 to \9.
	keptGroups = 10
	// maxDepth bounds the Go stack, which grows with each choice that may be taken back.
	maxDepth = 5000
)

// Match is where a pattern and its groups matched.
type Match struct {
	text  string
	spans [keptGroups]span
}

type span struct {
	start, end int32
	set        bool
}

// Span returns the start and end of the whole match.
func (m *Match) Span() (start, end int) { return int(m.spans[0].start), int(m.spans[0].end) }

// Group returns what group n, from 0 to 9, matched.
func (m *Match) Group(n int) string { return m.text[m.spans[n].start:m.spans[n].end] }

// Find returns the leftmost match that starts at from or later; with nonEmpty, an
// empty one at from does not count. It takes its steps from budget. If that ends
// up negative, the search was given up.
func (p *Pattern) Find(text string, from int, nonEmpty bool, budget *int) (Match, bool) {
	m := matcher{Match: Match{text: text}, steps: *budget - 8}
	start, found := from, false
	accept := func(end int) bool {
		m.spans[0] = span{start: int32(start), end: int32(end), set: true}
		return !nonEmpty || end > from
	}
	first := p.root.first()
	for ; !found && start <= len(text) && m.steps >= 0; start++ {
		found = m.match(p.root, start, accept)
		if first.op == opAssert && first.assert == syntax.EmptyBeginText {
			break
		}
		// A leading .* has already tried every later start that it can reach.
		if !found && first.op == opRepeat && first.max < 0 && first.subs[0].op == opByte {
			start += m.run(first.subs[0], start, -1)
		}
	}
	*budget = m.steps
	return m.Match, found && m.steps >= 0
}

func (n *node) first() *node {
	for n.op == opSequence && len(n.subs) > 0 {
		n = n.subs[0]
	}
	return n
}

type matcher struct {
	Match

	steps int
	depth int
}

// rest is the remainder of the pattern. It reports whether that matches from a position.
type rest func(pos int) bool

func (m *matcher) has(n *node, pos int) bool {
	return pos < len(m.text) && n.set[m.text[pos]/64]&(1<<(m.text[pos]%64)) != 0
}

// run counts the bytes from pos that n matches, up to limit unless that is -1.
func (m *matcher) run(n *node, pos, limit int) int {
	count := 0
	for count != limit && m.has(n, pos+count) {
		count++
	}
	m.steps -= count / 2
	return count
}

func (m *matcher) match(n *node, pos int, then rest) bool {
	if m.steps -= 2; m.depth >= maxDepth {
		m.steps = -1
	}
	if m.steps < 0 {
		return false
	}
	m.depth++
	ok := m.dispatch(n, pos, then)
	m.depth--
	return ok
}

func (m *matcher) dispatch(n *node, pos int, then rest) bool {
	switch n.op {
	case opByte:
		return m.has(n, pos) && then(pos+1)
	case opSequence:
		return m.sequence(n.subs, pos, then)
	case opChoice:
		for _, sub := range n.subs {
			if ok := m.match(sub, pos, then); ok || m.steps < 0 {
				return ok
			}
		}
	case opRepeat:
		if n.subs[0].op == opByte {
			return m.repeatByte(n, pos, then)
		}
		return m.repeat(n, 0, pos, then)
	case opGroup:
		return m.group(n, pos, then)
	case opAssert:
		return syntax.EmptyOpContext(m.runeAt(pos-1), m.runeAt(pos))&n.assert != 0 && then(pos)
	case opFinalEnd:
		return (m.text[pos:] == "" || m.text[pos:] == "\n") && then(pos)
	case opAhead, opBehind, opAtomic:
		return m.once(n, pos, then)
	case opBackref:
		return m.backref(n, pos, then)
	}
	return false
}

func (m *matcher) runeAt(pos int) rune {
	if pos < 0 || pos >= len(m.text) {
		return -1
	}
	return rune(m.text[pos])
}

func (m *matcher) sequence(nodes []*node, pos int, then rest) bool {
	for ; len(nodes) > 0 && nodes[0].op == opByte; nodes, pos = nodes[1:], pos+1 {
		if m.steps--; !m.has(nodes[0], pos) {
			return false
		}
	}
	if len(nodes) == 0 {
		return then(pos)
	}
	return m.match(nodes[0], pos, func(next int) bool {
		m.steps--
		return m.sequence(nodes[1:], next, then)
	})
}

func (m *matcher) repeatByte(n *node, pos int, then rest) bool {
	most := m.run(n.subs[0], pos, n.max)
	for tried := 0; tried <= most-n.min && m.steps >= 0; tried++ {
		count := most - tried
		if m.steps--; n.lazy {
			count = n.min + tried
		}
		if then(pos + count) {
			return true
		}
	}
	return false
}

func (m *matcher) repeat(n *node, count, pos int, then rest) bool {
	enough := count >= n.min
	if enough && n.lazy && then(pos) {
		return true
	}
	again := func(next int) bool {
		if m.steps -= 2; next == pos && enough {
			return then(next) // a round that matched nothing ends the loop
		}
		return m.repeat(n, count+1, next, then)
	}
	if count != n.max && m.match(n.subs[0], pos, again) {
		return true
	}
	return enough && !n.lazy && m.steps >= 0 && then(pos)
}

func (m *matcher) group(n *node, pos int, then rest) bool {
	if n.group >= keptGroups {
		return m.match(n.subs[0], pos, then)
	}
	return m.match(n.subs[0], pos, func(end int) bool {
		m.steps -= 2
		before := m.spans[n.group]
		m.spans[n.group] = span{start: int32(pos), end: int32(end), set: true}
		if then(end) {
			return true
		}
		m.spans[n.group] = before
		return false
	})
}

// once matches a look-around or an atomic group, whose own choices are never taken back.
func (m *matcher) once(n *node, pos int, then rest) bool {
	before, end := m.spans, pos
	accept := func(next int) bool {
		if n.op == opAtomic {
			end = next
		}
		return n.op != opBehind || next == pos
	}
	latest, earliest := pos, pos
	if width := n.subs[0].width; n.op == opBehind && width >= 0 {
		latest, earliest = pos-width, max(pos-width, 0)
	} else if n.op == opBehind {
		earliest = 0
	}
	found := false
	for start := latest; start >= earliest && !found && m.steps >= 0; start-- {
		found = m.match(n.subs[0], start, accept)
	}
	if m.steps -= 4; found != n.negated && then(end) {
		return true
	}
	m.spans = before
	return false
}

func (m *matcher) backref(n *node, pos int, then rest) bool {
	want := m.Group(n.group)
	m.steps -= len(want) / 2
	if !m.spans[n.group].set || pos+len(want) > len(m.text) {
		return false
	}
	got := m.text[pos : pos+len(want)]
	return (got == want || n.folded && strings.EqualFold(got, want)) && then(pos+len(want))
}
