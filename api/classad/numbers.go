package classad

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	// maxNumberText keeps the conversion of a string cheap: long decimals are slow to round.
	maxNumberText = 400
	// numberSteps is the price of converting a string, at its dearest.
	numberSteps = 40
)

// leadingNumber reads the number that starts s, as C's strtod does.
func leadingNumber(s string) Value {
	s = s[span(s, isSpace):]
	text := s[:numberLength(s)]
	if text == "" {
		text = s[:min(len(s), signLength(s)+len("inf"))]
	}
	if len(text) > maxNumberText {
		return Error()
	}
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n)
		}
	}
	return parseReal(text)
}

// parseReal gives an infinity for a number that is too large, and error for text that is not one.
func parseReal(text string) Value {
	// On very long, large or small numbers strconv is exact at forty times the cost.
	if _, exponent, _ := strings.Cut(lower(text), "e"); len(text) > 24 || len(exponent)-signLength(exponent) > 2 {
		if precise, _, err := big.ParseFloat(text, 10, 128, big.ToNearestEven); err == nil {
			f, _ := precise.Float64()
			return Real(f)
		}
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		return Real(f)
	}
	return Error()
}

// toNumber converts a value to an integer or a real, or else to error.
func toNumber(v Value) Value {
	switch v.Kind() {
	case KindInt, KindReal:
		return v
	case KindBool, KindAbsTime:
		return Int(v.bits)
	case KindRelTime:
		return Real(v.float())
	case KindString:
		return leadingNumber(v.text)
	default:
		return Error()
	}
}

func toInt(v Value) Value {
	if n, ok := toNumber(v).Int(); ok {
		return Int(n)
	}
	return Error()
}

func toReal(v Value) Value {
	if f, ok := toNumber(v).Number(); ok {
		return Real(f)
	}
	return Error()
}

func toBool(a args) Value {
	switch v := a.v[0]; {
	case v.isNumber() || v.Kind() == KindRelTime:
		return Bool(v.number() != 0)
	case v.Kind() != KindString:
		return Error()
	case compareFolded(v.text, "true") == 0:
		return Bool(true)
	case compareFolded(v.text, "false") == 0:
		return Bool(false)
	}
	return Undefined()
}

func rounding(round func(float64) float64) *function {
	return &function{params: "n", demands: true, pure: func(a args) Value {
		v := toNumber(a.v[0])
		if v.Kind() != KindReal {
			return v
		}
		return toInt(Real(round(v.float())))
	}}
}

func pow(a args) Value {
	base, exponent := toReal(a.v[0]), toReal(a.v[1])
	if base.Kind() != KindReal || exponent.Kind() != KindReal {
		return Error()
	}
	result := Real(math.Pow(base.float(), exponent.float()))
	if a.v[0].Kind() == KindInt && a.v[1].Kind() == KindInt && a.v[1].bits >= 0 {
		return toInt(result)
	}
	return result
}

func quantize(a args) Value {
	v, step := a.v[0], a.v[1]
	amount, ok := toNumber(v).Number()
	if !ok {
		return Error()
	}
	if sizes, isList := step.Items(); isList {
		step = Int(0)
		for _, step = range sizes {
			if size, ok := toNumber(step).Number(); !ok {
				return Error()
			} else if size >= amount {
				return step
			}
		}
	}
	switch size, ok := toNumber(step).Number(); {
	case !ok:
		return Error()
	case math.Abs(size) <= 1e-8:
		return v
	case v.Kind() == KindInt && step.Kind() == KindInt:
		return Int((v.bits + step.bits - 1) / step.bits * step.bits)
	default:
		return Real(math.Ceil(amount/size) * size)
	}
}

func (ev *evaluator) random(a args) Value {
	// The evaluator's Env is a copy, so each call draws anew and each Eval starts afresh.
	var source rand.PCG
	source.Seed(ev.Seed, 0)
	source.Uint64()
	ev.Seed = source.Uint64()
	fraction := float64(ev.Seed>>11) / (1 << 53)
	switch limit := a.v[0]; {
	case a.n == 0:
		return Real(fraction)
	case limit.Kind() == KindInt && limit.bits > 0:
		return Int(int64(ev.Seed>>1) % limit.bits)
	case limit.Kind() == KindReal && limit.float() > 0:
		return Real(fraction * limit.float())
	}
	return Error()
}
