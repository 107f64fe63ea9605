package classad_test

import (
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestValidName(t *testing.T) {
	for name, want := range map[string]bool{
		"_a1": true, "Island": true, "": false, "1a": false, "a.b": false, "é": false, "TRUE": false, "isnt": false,
	} {
		if classad.ValidName(name) != want {
			t.Errorf("ValidName(%q) is not %v", name, want)
		}
	}
}
