package manifest

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestTravelsAtHomeOnlyWhereFilesWouldMove(t *testing.T) {
	for name, want := range map[string][2]bool{ // without and with preserve_relative_paths
		"x": {}, "./x": {}, "/home/a/x": {}, "d/x": {true, false}, "d/": {true, false}, "../x": {true, true}, "/data/x": {true, true}, "/home/ab/x": {true, true},
	} {
		for i, preserve := range []bool{false, true} {
			spec := &events.JobSpec{InitialDir: "/home/a", TransferInputFiles: []string{name}, PreserveRelativePaths: preserve}
			if got := Travels(spec, false); got != want[i] {
				t.Errorf("%s, preserve %v: %v", name, preserve, got)
			}
		}
	}
}

func TestOnlyLikeInputsShareAName(t *testing.T) {
	tree := func(name api.FileName, digest events.Digest) Tree {
		return Tree{name, []api.FileEntry{{Path: ".", Size: 1, Digest: digest}}}
	}
	m := &Manifest{Trees: []Tree{tree("/a/x", "1"), tree("/b/x", "1"), tree("/c/x", "2")}}
	spec := &events.JobSpec{Executable: "/a/x", TransferInputFiles: []string{"/b/x"}}
	if inputs, err := m.Inputs(Sources(spec)); err != nil || len(inputs) != 1 || inputs[0].Mode&0o100 == 0 {
		t.Errorf("%+v, %v", inputs, err)
	}
	spec.Input = "/c/x"
	if _, err := m.Inputs(Sources(spec)); err == nil || !strings.Contains(err.Error(), "/a/x and /c/x would both arrive as x") {
		t.Error(err)
	}
}
