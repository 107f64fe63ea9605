package store

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
)

// The samples of a released format never change: pools have stored their like.
// A stream sample is its messages with a form feed between them.
const sample = "../../../../internal/logformat/testdata/format1"

func sampleMessages(t *testing.T) [][]byte {
	t.Helper()
	return bytes.Split(must(os.ReadFile(sample+".stream"))(t), []byte("\f"))
}

func sampleLog(t *testing.T, messages [][]byte) *Store {
	t.Helper()
	j, _ := newLog(t)
	for _, message := range messages {
		must(j.js.Publish(t.Context(), appendSubject, message))(t)
	}
	return j
}

func TestTheSamplesOfFormat1StillRead(t *testing.T) {
	export := string(must(os.ReadFile(sample + ".ndjson"))(t))
	j := sampleLog(t, sampleMessages(t))
	if exportOf(t, j) != export {
		t.Error("the stream's export has changed")
	}
	evs := must(readAll(t.Context(), j, logformat.Position{}))(t)
	newFields := cmp.FilterPath(func(path cmp.Path) bool {
		_, isField := path.Last().(cmp.MapIndex)
		stored, _ := path.Last().Values()
		return isField && !stored.IsValid()
	}, cmp.Ignore())
	for i, line := range slices.Collect(strings.Lines(export)) {
		var stored, read map[string]any
		check(t, json.Unmarshal([]byte(line), &stored))
		check(t, json.Unmarshal(must(json.Marshal(evs[i]))(t), &read))
		delete(stored, "chain")
		if diff := cmp.Diff(stored, read, newFields); diff != "" {
			t.Errorf("event %d does not read as it was stored:\n%s", i+1, diff)
		}
	}
	if end := must(readExport(export))(t); end.Seq != events.Seq(len(evs)) {
		t.Errorf("the export ends at %d of %d events", end.Seq, len(evs))
	}
	restored, _ := newLog(t)
	must(restored.Restore(t.Context(), bytes.NewReader(must(os.ReadFile(sample+".tar.gz"))(t))))(t)
	if !cmp.Equal(evs, must(readAll(t.Context(), restored, logformat.Position{}))(t)) || len(must(restored.Files().List(t.Context()))(t)) != 1 {
		t.Error("the backup does not restore the stream and its file")
	}
}
