package submitfile

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

type conformanceCase struct {
	Name  string
	Files map[string]string
	Args  []string
	Error bool
	Jobs  []fields
}

// fields is a job as JSON.
type fields map[string]any

func TestConformance(t *testing.T) {
	cases, err := os.ReadFile(need.Shared(t, "conformance/submit.jsonl"))
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for line := range strings.Lines(string(cases)) {
		dir := t.TempDir()
		var c conformanceCase
		if err := json.Unmarshal([]byte(strings.ReplaceAll(line, "{DIR}", dir)), &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) { c.run(t, dir) })
	}
}

func (c *conformanceCase) run(t *testing.T, dir string) {
	writeFiles(t, dir, c.Files)
	s, err := ParseFile("job.sub", Options{Dir: dir, Definitions: c.Args, Environ: []string{"ROOST_CASE=from-env"}})
	if (err != nil) != c.Error {
		t.Fatalf("error = %v, want one: %v", err, c.Error)
	}
	if c.Error {
		return
	}
	jobs := slices.Collect(s.DryRun())
	if len(jobs) != len(c.Jobs) {
		t.Fatalf("%d jobs, want %d", len(jobs), len(c.Jobs))
	}
	for i, job := range jobs {
		got := asFields(t, job)
		for name, want := range c.Jobs[i] {
			got, want := normalised(name, got[name], dir, job.InitialDir), normalised(name, want, dir, job.InitialDir)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("job %d: %s = %#v, want %#v", i, name, got, want)
			}
		}
	}
}

func asFields(t *testing.T, job Job) fields {
	t.Helper()
	text, err := json.Marshal(job)
	var f fields
	if err := cmp.Or(err, json.Unmarshal(text, &f)); err != nil {
		t.Fatal(err)
	}
	return f
}

// normalised applies the cases' rules of comparison.
func normalised(name string, value any, dir, initialDir string) any {
	if v := reflect.ValueOf(value); value == nil || v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 {
		return nil
	}
	path, _ := value.(string)
	switch name {
	case "executable", "initial_dir":
		return under(dir, path)
	case "input", "output", "error", "log":
		return under(initialDir, path)
	case "attributes":
		text, _ := json.Marshal(value)
		var folded fields
		if json.Unmarshal([]byte(strings.ToLower(strings.ReplaceAll(string(text), " ", ""))), &folded) == nil {
			return folded
		}
	}
	return value
}
