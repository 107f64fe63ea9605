package classad_test

import (
	"fmt"
	"testing"
)

func TestAccessors(t *testing.T) {
	// IsTrue, then the two results each of Int, Number and Bool.
	for text, want := range map[string]string{
		"true":        "true 1 true 1 true true true",
		"0":           "false 0 true 0 true false false",
		"-2.5":        "true -2 true -2.5 true false false",
		"1e30":        "true 9223372036854775807 true 1e+30 true false false",
		`real("NaN")`: "true 0 false NaN true false false",
		`"1"`:         "false 0 false 0 false false false",
		"undefined":   "false 0 false 0 false false false",
	} {
		v := mustParse(t, text).Eval(nil)
		n, isInt := v.Int()
		f, isNumber := v.Number()
		b, isBool := v.Bool()
		if got := fmt.Sprint(v.IsTrue(), n, isInt, f, isNumber, b, isBool); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
