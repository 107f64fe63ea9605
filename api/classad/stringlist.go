package classad

import "strings"

// byteSet is a set of bytes, one bit each.
type byteSet [4]uint64

func newByteSet(members string) byteSet {
	var set byteSet
	for i := range len(members) {
		set.add(members[i])
	}
	return set
}

func (s *byteSet) add(c byte) { s[c/64] |= 1 << (c % 64) }

func (s *byteSet) has(c byte) bool { return s[c/64]&(1<<(c%64)) != 0 }

// stringList is a list written in one string, such as "a, b, c".
type stringList struct {
	text       string
	delimiters byteSet
}

// newStringList takes the delimiters from an optional argument.
func newStringList(list, delimiters Value) stringList {
	if delimiters.Kind() != KindString {
		delimiters = String(", \t\r\n")
	}
	return stringList{text: list.text, delimiters: newByteSet(delimiters.text)}
}

// all yields the items that are not empty, without the blanks around them.
func (l stringList) all(yield func(string) bool) {
	start := 0
	for i := range len(l.text) + 1 {
		if i < len(l.text) && !l.delimiters.has(l.text[i]) {
			continue
		}
		if item := strings.TrimSpace(l.text[start:i]); item != "" && !yield(item) {
			return
		}
		start = i + 1
	}
}

// overlap counts the items of l that are in other, and those that are not.
func (l stringList) overlap(other stringList) (shared, rest int) {
	items := map[string]bool{}
	for item := range other.all {
		items[item] = true
	}
	for item := range l.all {
		if items[item] {
			shared++
		} else {
			rest++
		}
	}
	return shared, rest
}

func stringListSize(a args) Value {
	var n int64
	for range newStringList(a.v[0], a.v[1]).all {
		n++
	}
	return Int(n)
}

func ofStringList(result func(summary) Value, ifEmpty Value) *function {
	return &function{params: "Ns", optional: 1, demands: true, pure: func(a args) Value {
		var s summary
		for item := range newStringList(a.v[0], a.v[1]).all {
			v := leadingNumber(item)
			if !v.isNumber() {
				return Error()
			}
			s = s.with(v)
		}
		switch {
		case s.count == 0:
			return ifEmpty
		case s.total.Kind() == KindReal:
			return toReal(result(s))
		}
		// Even an average of integers is an integer in HTCondor.
		return toInt(result(s))
	}}
}

func stringListMember(order func(a, b string) int) *function {
	return &function{params: "uuu", optional: 1, pure: func(a args) Value {
		if a.v[0].Kind() == KindUndefined && a.v[1].Kind() == KindUndefined {
			return Undefined()
		}
		for item := range newStringList(a.v[1], a.v[2]).all {
			if order(item, a.v[0].text) == 0 {
				return Bool(true)
			}
		}
		return Bool(false)
	}}
}

func stringListSubset(fold func(string) string) *function {
	return &function{params: "uuu", optional: 1, costly: true, pure: func(a args) Value {
		if a.v[0].Kind() == KindUndefined && a.v[1].Kind() == KindUndefined {
			return Undefined()
		}
		a.v[2].text = fold(a.v[2].text)
		subset := newStringList(String(fold(a.v[0].text)), a.v[2])
		_, rest := subset.overlap(newStringList(String(fold(a.v[1].text)), a.v[2]))
		return Bool(rest == 0)
	}}
}

func stringListsIntersect(a args) Value {
	shared, _ := newStringList(a.v[0], a.v[2]).overlap(newStringList(a.v[1], a.v[2]))
	return Bool(shared > 0)
}
