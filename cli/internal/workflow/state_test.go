package workflow

import (
	"maps"
	"path/filepath"
	"testing"
)

func TestStateDropsALineThatWasCutShort(t *testing.T) {
	t.Parallel()
	path := filepath.Join(write(t, "state", `{"run":"r"} / {"node":"A","step":"PRE script","value":3} / {"node":"B","st`), "state")
	want := map[stepID]int{{"A", 0, preStep}: 3}
	for try := range 2 {
		var s state
		if err := s.open(path, func() { t.Error("the file is still locked") }); err != nil {
			t.Fatal(err)
		}
		if s.run != "r" || !maps.Equal(s.values, want) {
			t.Errorf("run %q has %v, want %v", s.run, s.values, want)
		}
		id := stepID{"B", try, postStep}
		want[id] = -9
		if err := s.note(id, -9); err != nil {
			t.Fatal(err)
		}
		s.close()
	}
}
