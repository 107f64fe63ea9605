package logformat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

// The samples of a released format never change: pools have stored their like.
// A stream sample is its messages with a form feed between them.
const sample = "testdata/format1"

func sampleMessages(t *testing.T) [][]byte {
	t.Helper()
	return bytes.Split(must(os.ReadFile(sample+".stream"))(t), []byte("\f"))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return value
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// headByTheManual reads messages as docs/log-format.md says, with none of this package's code.
func headByTheManual(t *testing.T, messages [][]byte) (head string) {
	t.Helper()
	var body string
	for _, message := range messages {
		var h struct {
			First, Last, Part, Parts int
			Prev, Hash               string
		}
		line, part, _ := strings.Cut(string(message), "\n")
		check(t, json.Unmarshal([]byte(line), &h))
		if h.Part == 1 {
			body = ""
		}
		if body += part; h.Part < h.Parts {
			continue
		}
		lines := slices.Collect(strings.Lines(body))[:h.Last-h.First+1]
		if head = fmt.Sprintf("%x", sha256.Sum256([]byte(head+"\n"+strings.Join(lines, "")))); head != h.Hash {
			t.Fatalf("the commit at %d has the hash %s, not %s", h.First, head, h.Hash)
		}
	}
	return head
}

func TestAnAuditorCanFollowTheManual(t *testing.T) {
	t.Parallel()
	export := string(must(os.ReadFile(sample + ".ndjson"))(t))
	end := must(readExport(export))(t)
	if got := headByTheManual(t, sampleMessages(t)); got != string(end.Hash) {
		t.Errorf("the stream's head is %s, want %s", got, end.Hash)
	}
	_, script, _ := strings.Cut(string(must(os.ReadFile("../../docs/log-format.md"))(t)), "```python\n")
	script, _, _ = strings.Cut(script, "```")
	run := func(export string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), need.Program(t, "python3"), "-c", script)
		cmd.Stdin = strings.NewReader(export)
		return cmd.CombinedOutput()
	}
	if out, err := run(export); err != nil || string(out) != string(end.headLine()) {
		t.Errorf("the manual's script gave %v: %s", err, out)
	}
	if out, err := run(strings.Replace(export, "alice", "bob", 1)); err == nil {
		t.Errorf("the manual's script passed a changed export: %s", out)
	}
}

func TestTheManualNamesEveryEventAndField(t *testing.T) {
	t.Parallel()
	manual := string(must(os.ReadFile("../../docs/log-format.md"))(t))
	missing := map[string]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		if kind := typ.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
			walk(typ.Elem())
		} else if kind == reflect.Struct && strings.HasSuffix(typ.PkgPath(), "/events") {
			for field := range typ.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name == "-" {
					continue
				}
				if name != "" && !strings.Contains(manual, "`"+name+"`") {
					missing[typ.Name()+": "+name] = true
				}
				walk(field.Type)
			}
		}
	}
	for _, kind := range allTypes(t) {
		if walk(reflect.TypeOf(kind.New())); !strings.Contains(manual, "| `"+string(kind)+"` |") {
			missing[string(kind)] = true
		}
	}
	for name := range missing {
		t.Errorf("docs/log-format.md lacks %s", name)
	}
}
