package classad

import (
	"fmt"
	"strings"
)

const (
	maxExprBytes = 64 << 10
	maxAdBytes   = 1 << 20
	maxNesting   = 200
)

// Parse reads an expression. An error gives the column and the cause. It refuses
// more than 64 KiB of text and more than 200 levels of nesting.
func Parse(text string) (*Expr, error) { return parse(text, false) }

// ParseOld is Parse for the "old" syntax of submit files, config files and
// command lines, in whose strings a backslash escapes only a double quote.
func ParseOld(text string) (*Expr, error) { return parse(text, true) }

func parse(text string, old bool) (*Expr, error) {
	if len(text) > maxExprBytes {
		return nil, fmt.Errorf("the expression is %d bytes long, and the limit is %d KiB", len(text), maxExprBytes>>10)
	}
	p := newParser(strings.TrimPrefix(text, byteOrderMark), old)
	e := p.expression()
	if err := p.end(); err != nil {
		return nil, err
	}
	if !old || !strings.Contains(text, `\`) {
		e.source = text
	}
	return e, nil
}

type parser struct {
	lexer

	depth int
}

func newParser(text string, old bool) *parser {
	p := &parser{lexer: lexer{text: text, old: old}}
	p.next()
	return p
}

func (p *parser) at(symbol string) bool { return p.tok.kind == tokenSymbol && p.tok.text == symbol }

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(`"` + symbol + `"`)
	}
}

func (p *parser) unexpected(want string) {
	switch found := p.text[p.tok.start:p.pos]; found {
	case "":
		p.failf(p.tok.start, "expected %s, but the text ends", want)
	case "=":
		p.failf(p.tok.start, `expected %s, found "="; to compare, use ==`, want)
	default:
		p.failf(p.tok.start, "expected %s, found %.40q", want, found)
	}
}

func (p *parser) end() error {
	if p.tok.kind != tokenEnd {
		p.unexpected("an operator or the end")
	}
	return p.err
}

func (p *parser) descend() {
	if p.depth++; p.depth > maxNesting {
		p.failf(p.tok.start, "the expression is nested too deeply: the limit is %d levels", maxNesting)
	}
}

// nested reads one part of an expression a level further down.
func (p *parser) nested(part func(*parser) *Expr) *Expr {
	p.descend()
	e := part(p)
	p.depth--
	return e
}

func (p *parser) expression() *Expr {
	e := p.binary(1)
	if !p.accept("?") {
		return e
	}
	then := p.nested((*parser).expression)
	p.expect(":")
	return finish(&Expr{form: formConditional, operands: []*Expr{e, then, p.nested((*parser).expression)}})
}

func (p *parser) operator() operator {
	if p.tok.kind != tokenSymbol {
		return opNone
	}
	return binaryOperator(p.tok.text)
}

// binary reads operands joined by operators of at least the given precedence.
func (p *parser) binary(lowest int) *Expr {
	e := p.unary()
	for level := p.operator().precedence(); level >= lowest; level = p.operator().precedence() {
		chain := &Expr{form: formChain, operands: []*Expr{e}}
		for op := p.operator(); op.precedence() == level; op = p.operator() {
			p.next()
			chain.ops = append(chain.ops, op)
			chain.operands = append(chain.operands, p.binary(level+1))
		}
		e = finish(chain)
	}
	return e
}

func (p *parser) unary() *Expr {
	op := opNone
	switch {
	case p.at("-") && startsNumber(p.text[p.pos:]):
		// The sign is part of the literal, or the least integer could not be written.
		p.number()
	case p.at("-"), p.at("+"):
		op = p.operator()
	case p.at("!"):
		op = opNot
	case p.at("~"):
		op = opComplement
	}
	if op == opNone {
		return p.postfix()
	}
	p.next()
	return finish(&Expr{form: formUnary, ops: []operator{op}, operands: []*Expr{p.nested((*parser).unary)}})
}

func (p *parser) postfix() *Expr {
	e := p.primary()
	for outer := p.depth; ; {
		switch {
		case p.accept("["):
			p.descend()
			e = finish(&Expr{form: formIndex, operands: []*Expr{e, p.expression()}})
			p.expect("]")
		case p.accept("."):
			if e = selection(e, p.name()); e.form == formSelect {
				p.descend()
			}
		case p.at("?") && strings.HasPrefix(p.text[p.pos+span(p.text[p.pos:], isSpace):], ":"):
			// As in HTCondor, ?: binds tighter than any binary operator.
			p.next()
			p.next()
			e = finish(&Expr{form: formElvis, operands: []*Expr{e, p.nested((*parser).unary)}})
		default:
			p.depth = outer
			return e
		}
	}
}

func selection(of *Expr, name string) *Expr {
	if of.form == formAttr && of.side == Unscoped && (of.name == "my" || of.name == "target") {
		side := My
		if of.name == "target" {
			side = Target
		}
		return newAttr(formAttr, side, name)
	}
	return finish(&Expr{form: formSelect, name: Fold(name), spelling: name, operands: []*Expr{of}})
}

func newAttr(form form, side Side, name string) *Expr {
	e := &Expr{form: form, side: side, name: Fold(name), spelling: name, traits: readsAttrs}
	if e.name == currentTime {
		e.traits |= readsClock
	}
	if namesAd(e.name) {
		e.traits |= dynamic
	}
	return finish(e)
}

func (p *parser) name() string {
	name := p.tok.text
	if p.tok.kind != tokenName {
		p.unexpected("an attribute name")
	}
	p.next()
	return name
}

func (p *parser) primary() *Expr {
	switch {
	case p.tok.kind == tokenLiteral:
		e := Literal(p.tok.value)
		p.next()
		return e
	case p.tok.kind == tokenName:
		name := p.name()
		if p.accept("(") {
			return newCall(name, p.sequence(")"))
		}
		return newAttr(formAttr, Unscoped, name)
	case p.accept("."):
		return newAttr(formRootAttr, Unscoped, p.name())
	case p.accept("("):
		inner := p.nested((*parser).expression)
		p.expect(")")
		return finish(&Expr{form: formParens, operands: []*Expr{inner}})
	case p.accept("{"):
		return newList(p.sequence("}"))
	case p.at("["):
		return newRecord(p.record())
	}
	p.unexpected("a value")
	return Literal(Error())
}

// sequence reads arguments or list items, and the symbol that closes them.
func (p *parser) sequence(closer string) []*Expr {
	var items []*Expr
	for !p.at(closer) {
		items = append(items, p.nested((*parser).expression))
		// Old files separate arguments with semicolons.
		if !p.accept(",") && (closer != ")" || !p.accept(";")) {
			break
		}
	}
	p.expect(closer)
	return items
}

func (p *parser) record() *Ad {
	ad := &Ad{}
	p.expect("[")
	p.descend()
	for p.err == nil && !p.accept("]") {
		if p.accept(";") {
			continue
		}
		p.attribute(ad)
		if !p.at(";") && !p.at("]") {
			p.unexpected(`";" or "]"`)
		}
	}
	p.depth--
	return ad
}

func (p *parser) attribute(ad *Ad) {
	name := p.name()
	p.expect("=")
	start := p.tok.start
	ad.Set(name, p.expression())
	if p.tok.start-start > maxExprBytes {
		p.failf(start, "the expression is too long: the limit is %d KiB", maxExprBytes>>10)
	}
}
