package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

func exportOf(t *testing.T, j *Store) string {
	t.Helper()
	var export strings.Builder
	check(t, j.Export(t.Context(), &export))
	return export.String()
}

func readExport(text string) (end logformat.Position, err error) {
	err = logformat.ReadExport(strings.NewReader(text), func(c *logformat.Commit) error {
		end = c.End
		_, err := c.Events()
		return err
	})
	return end, err
}

func TestAnExportTellsOfDamageToTheLog(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	add(t, w, logtest.Note(1))
	must(j.js.Publish(t.Context(), appendSubject, []byte("nonsense")))(t)
	_, err := readExport(exportOf(t, j))
	if damage, ok := errors.AsType[*logformat.DamageError](err); !ok || damage.Seq != 2 || !strings.Contains(damage.Problem, "nonsense") {
		t.Errorf("got %v", err)
	}
}
