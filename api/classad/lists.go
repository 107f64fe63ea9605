package classad

func size(a args) Value {
	switch v := a.v[0]; {
	case v.Kind() == KindString:
		return Int(int64(len(v.text)))
	case v.Kind() == KindList:
		return Int(int64(len(v.ref.items)))
	case v.Kind() == KindAd && v.ref.listing() != nil:
		return Int(int64(v.ref.listing().Len()))
	}
	return Error()
}

func member(op operator, a args) Value {
	if a.v[0].isCompound() {
		return Error()
	}
	for _, item := range a.v[1].ref.items {
		if apply(op, item, a.v[0]).IsTrue() {
			return Bool(true)
		}
	}
	return Bool(false)
}

// compareEach is anyCompare, which a true comparison decides, or allCompare, which a false one does.
func compareEach(a args, decisive bool) Value {
	symbol := a.v[0].text
	if word, reserved := keyword(symbol); reserved {
		symbol = word.text
	}
	if symbol == "" || !binaryOperator(symbol).compares() {
		return Error()
	}
	op := binaryOperator(symbol)
	for _, item := range a.v[1].ref.items {
		switch v := apply(op, item, a.v[2]); {
		case v.Kind() == KindError:
			return v
		case v.IsTrue() == decisive:
			return Bool(decisive)
		}
	}
	return Bool(!decisive)
}

// summary accumulates a sequence of numbers.
type summary struct {
	count            int64
	total, low, high Value
}

// with returns the summary after one more number.
func (s summary) with(v Value) summary {
	if s.count == 0 {
		return summary{count: 1, total: v, low: v, high: v}
	}
	s.count++
	s.total = apply(opAdd, s.total, v)
	if compare(opLess, v, s.low).IsTrue() {
		s.low = v
	}
	if compare(opGreater, v, s.high).IsTrue() {
		s.high = v
	}
	// One real among the numbers makes a real of the least and the greatest, as of the sum.
	if s.total.Kind() == KindReal {
		s.low, s.high = apply(opMul, s.low, Real(1)), apply(opMul, s.high, Real(1))
	}
	return s
}

func (s summary) sum() Value {
	if s.count == 0 {
		return Int(0)
	}
	return s.total
}

func (s summary) average() Value {
	if s.count == 0 {
		return Int(0)
	}
	return apply(opDiv, s.total, Real(float64(s.count)))
}

func (s summary) least() Value { return s.low }

func (s summary) greatest() Value { return s.high }

func ofList(result func(summary) Value) *function {
	return &function{params: "l", pure: func(a args) Value {
		var s summary
		for _, item := range a.v[0].ref.items {
			if item.isNumber() {
				s = s.with(item)
			} else if item.Kind() != KindUndefined {
				return Error()
			}
		}
		return result(s)
	}}
}
