package macro

import (
	"slices"
	"testing"
)

func TestLiveVariablesAndTracking(t *testing.T) {
	table := tableOf(t, "plain = $(Process)\ncomputed = $INT(Row)\nunused = 1")
	process, row := table.Live("process"), table.Live("ROW")
	process.Raw, process.Literal, row.Raw = "$(Process)", true, "7"
	wantExpansions(t, table, map[string]string{"$(plain) $(computed)": "$(Process) 7"})
	if process.Computed || !row.Computed || table.Random {
		t.Errorf("computed: Process %v, Row %v; random %v", process.Computed, row.Computed, table.Random)
	}
	var unread []string
	for def := range table.All() {
		if !def.Read {
			unread = append(unread, def.Pos.String()+" "+def.Name)
		}
	}
	if !slices.Equal(unread, []string{"f:3 unused"}) {
		t.Errorf("unread: %q", unread)
	}
}
