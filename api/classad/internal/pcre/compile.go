// Package pcre matches Perl-compatible regular expressions against bytes, within
// a budget of steps that the caller gives.
//
// Package regexp lacks look-around and back-references, and engines that have
// them stop a runaway match by the wall clock, which makes the result depend on
// the machine's load. Here regexp/syntax does the parsing, and the result of a
// match depends only on the pattern, the text and the budget.
package pcre

import (
	"errors"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
)

const maxPatternBytes = 16 << 10

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	root   *node
	groups int
}

type op uint8

const (
	opByte op = iota // one byte of a set
	opSequence
	opChoice
	opRepeat
	opGroup
	opAssert
	opFinalEnd // the end of the text, or just before a newline that ends it
	opAhead
	opBehind
	opAtomic
	opBackref
)

type node struct {
	op       op
	subs     []*node
	set      [4]uint64
	min, max int // of a repeat, where max is -1 if there is none
	width    int // how many bytes it always matches, or -1
	group    int
	assert   syntax.EmptyOp
	lazy     bool
	negated  bool
	folded   bool
}

// CompileCost estimates the work of Compile, in the steps of Find.
func CompileCost(source string) int {
	unicodeClasses := strings.Count(source, `\p`) + strings.Count(source, `\P`)
	// A range up to a high byte is dear to fold.
	wideRanges := strings.Count(source, `-\`)
	for i := 1; i < len(source); i++ {
		if source[i-1] == '-' && source[i] >= 0x80 {
			wideRanges++
		}
	}
	return 200 + 50*len(source) + 4000*wideRanges + 20_000*unicodeClasses
}

// Compile parses a pattern. Of the options it heeds i, m, s and x, in either case.
func Compile(source, options string) (*Pattern, error) {
	if len(source) > maxPatternBytes {
		return nil, errors.New("the pattern is too long")
	}
	flags := ""
	for _, flag := range []string{"i", "m", "s"} {
		if strings.Contains(strings.ToLower(options), flag) {
			flags += flag
		}
	}
	t := translator{rest: source, extended: strings.ContainsAny(options, "xX")}
	if flags != "" {
		t.emit("(?" + flags + ")")
	}
	if err := t.translate(); err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(string(t.out), syntax.Perl)
	if err != nil {
		return nil, err
	}
	c := compiler{names: t.names, groups: t.groups}
	p := &Pattern{root: c.node(tree), groups: t.groups}
	if c.err != nil {
		return nil, c.err
	}
	return p, nil
}

// Groups returns the number of capturing groups.
func (p *Pattern) Groups() int { return p.groups }

type compiler struct {
	names  map[string]int
	groups int
	err    error
}

func (c *compiler) node(re *syntax.Regexp) *node {
	n := &node{op: opSequence, lazy: re.Flags&syntax.NonGreedy != 0}
	for _, sub := range re.Sub {
		n.subs = append(n.subs, c.node(sub))
	}
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpConcat:
	case syntax.OpAlternate:
		n.op = opChoice
	case syntax.OpLiteral:
		n.subs = literal(re)
	case syntax.OpNoMatch, syntax.OpCharClass:
		return class(re.Rune...)
	case syntax.OpAnyChar:
		return class(0, unicode.MaxRune)
	case syntax.OpAnyCharNotNL:
		return class(0, '\n'-1, '\n'+1, unicode.MaxRune)
	case syntax.OpStar:
		n.op, n.max = opRepeat, -1
	case syntax.OpPlus:
		n.op, n.min, n.max = opRepeat, 1, -1
	case syntax.OpQuest:
		n.op, n.max = opRepeat, 1
	case syntax.OpRepeat:
		n.op, n.min, n.max = opRepeat, re.Min, re.Max
	case syntax.OpCapture:
		c.marked(n, re)
	default:
		return assertion(re)
	}
	if n.op == opSequence && len(n.subs) == 1 {
		return n.subs[0]
	}
	n.width = n.measure()
	return n
}

func literal(re *syntax.Regexp) []*node {
	nodes := make([]*node, len(re.Rune))
	for i, r := range re.Rune {
		other := r
		if re.Flags&syntax.FoldCase != 0 && 'a' <= r|0x20 && r|0x20 <= 'z' {
			other ^= 0x20
		}
		nodes[i] = class(r, r, other, other)
	}
	return nodes
}

// class matches one byte of the ranges, which are given as pairs of first and last.
func class(ranges ...rune) *node {
	n := &node{op: opByte, width: 1}
	for ; len(ranges) > 0; ranges = ranges[2:] {
		for _, base := range [...]rune{0, highBytes} {
			first, last := max(ranges[0]-base, 0), min(ranges[1]-base, 0x7f)
			for r := first; r <= last; r++ {
				c := r + min(base, 0x80)
				n.set[c/64] |= 1 << (c % 64)
			}
		}
	}
	return n
}

func assertion(re *syntax.Regexp) *node {
	n := &node{op: opAssert}
	switch re.Op {
	case syntax.OpBeginLine:
		n.assert = syntax.EmptyBeginLine
	case syntax.OpEndLine:
		n.assert = syntax.EmptyEndLine
	case syntax.OpBeginText:
		n.assert = syntax.EmptyBeginText
	case syntax.OpWordBoundary:
		n.assert = syntax.EmptyWordBoundary
	case syntax.OpNoWordBoundary:
		n.assert = syntax.EmptyNoWordBoundary
	default:
		if n.assert = syntax.EmptyEndText; re.Flags&syntax.WasDollar != 0 {
			n.op = opFinalEnd
		}
	}
	return n
}

// marked gives n the meaning that the translator put in a group's name.
func (c *compiler) marked(n *node, re *syntax.Regexp) {
	if re.Name == "" {
		c.err = errors.New("a group is malformed")
		return
	}
	mark, argument := re.Name[:1], re.Name[1:]
	n.negated = mark == markNotAhead || mark == markNotBehind
	n.group, _ = strconv.Atoi(argument)
	switch mark {
	case markGroup:
		n.op = opGroup
	case markAtomic:
		n.op = opAtomic
	case markAhead, markNotAhead:
		n.op = opAhead
	case markBehind, markNotBehind:
		n.op = opBehind
	default:
		if group, named := c.names[argument]; named {
			n.group = group
		}
		n.op, n.folded = opBackref, re.Flags&syntax.FoldCase != 0
		if n.group < 1 || n.group > min(c.groups, keptGroups-1) {
			c.err = errors.New("a back-reference names no group")
		}
	}
}

func (n *node) measure() int {
	switch {
	case n.op == opAhead || n.op == opBehind:
		return 0
	case n.op == opBackref || n.op == opRepeat && n.min != n.max:
		return -1
	}
	total := 0
	for _, sub := range n.subs {
		if sub.width < 0 || n.op == opChoice && sub.width != n.subs[0].width {
			return -1
		}
		total += sub.width
	}
	switch n.op {
	case opChoice:
		return n.subs[0].width
	case opRepeat:
		return total * n.min
	default:
		return total
	}
}
