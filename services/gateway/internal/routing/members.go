package routing

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
)

// layeredKey has the text of a [bodyLayered] body in its call.
const layeredKey = "layered body"

// ZeroMembers finds what decoding hides: the members that are written as 0, false,
// "" or []. It looks in the objects of one list at the top of a [bodyLayered] body,
// and yields each with its object's place in that list.
func (c *Call) ZeroMembers(list string) iter.Seq2[int, string] {
	text, _ := c.Get(layeredKey).([]byte)
	const inBody, inList, inObject = 1, 2, 3
	return func(yield func(int, string) bool) {
		var last, name []byte
		depth, place, wanted := 0, 0, false
		for token := range tokens(text) {
			if token[0] <= ' ' {
				continue
			}
			zero := depth == inObject && last[0] == ':' && isZero(token) || depth == inObject+1 && last[0] == '[' && token[0] == ']'
			if wanted && zero && !yield(place, unquote(name)) {
				return
			}
			switch first := token[0]; {
			case first == '{' || first == '[':
				depth++
			case first == '}' || first == ']':
				depth--
			case first == ',' && depth == inList:
				place++
			case first == ':' && depth == inBody:
				place, wanted = 0, strings.EqualFold(unquote(last), list)
			case first == ':' && depth == inObject:
				name = last
			}
			last = token
		}
	}
}

// isZero takes the first token of a value.
func isZero(token []byte) bool {
	digits := bytes.TrimLeft(token, "-0.")
	return token[0] == 'f' || string(token) == `""` || len(digits) == 0 || digits[0] == 'e' || digits[0] == 'E'
}

func unquote(token []byte) (text string) {
	_ = json.Unmarshal(token, &text) // The whole text has been decoded.
	return text
}
