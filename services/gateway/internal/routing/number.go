package routing

import (
	"bytes"
	"math/big"

	"github.com/roost-sched/roost/internal/lazy"
)

// shortNumber is a JSON number that is cheap to work out exactly.
var shortNumber = lazy.Regexp(`^-?(0|[1-9][0-9]{0,19})(\.[0-9]{1,20})?([eE][+-]?0?[0-9]{1,2})?$`)

// asInteger spells a whole number such as 200.0 or 2e2 as Go reads an integer.
// Languages with one type for all numbers write them so. Other text stays as it is.
func asInteger(text []byte) []byte {
	if !bytes.ContainsAny(text, ".eE") || !shortNumber().Match(text) {
		return text
	}
	if n, ok := new(big.Rat).SetString(string(text)); ok && n.IsInt() && n.Num().IsInt64() {
		return n.Num().Append(nil, 10)
	}
	return text
}

// withIntegers applies [asInteger] to each number in a JSON text.
func withIntegers(text []byte) []byte {
	spelled := make([]byte, 0, len(text))
	for token := range tokens(text) {
		spelled = append(spelled, asInteger(token)...)
	}
	return spelled
}
