package routing

import (
	"iter"
	"strings"
)

// tokens cuts a JSON text into strings, numbers and single other bytes. It
// checks nothing and allocates nothing, where a [json.Decoder] does both for each.
func tokens(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			n := tokenLength(text)
			if !yield(text[:n]) {
				return
			}
			text = text[n:]
		}
	}
}

func tokenLength(text []byte) int {
	n := 1
	switch first := text[0]; {
	case first == '"':
		for ; n < len(text) && text[n] != '"'; n++ {
			if text[n] == '\\' {
				n++
			}
		}
		return min(n+1, len(text))
	case first == '-' || '0' <= first && first <= '9':
		for n < len(text) && strings.IndexByte("0123456789.eE+-", text[n]) >= 0 {
			n++
		}
	}
	return n
}
