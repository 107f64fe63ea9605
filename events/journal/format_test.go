package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

// The samples of a released format never change: pools have stored their like.
// A stream sample is its messages with a form feed between them.
const sample = "testdata/format1"

var newSamples = flag.Bool("new-samples", false, "write the samples of a new format")

func sampleMessages(t *testing.T) [][]byte {
	t.Helper()
	return bytes.Split(must(os.ReadFile(sample+".stream"))(t), []byte("\f"))
}

func sampleLog(t *testing.T, messages [][]byte) *Journal {
	t.Helper()
	j, _ := newLog(t)
	for _, message := range messages {
		must(j.js.Publish(t.Context(), appendSubject, message))(t)
	}
	return j
}

// writeSamples stores every field of every event, void parts, and a commit in two parts.
func writeSamples(t *testing.T) {
	t.Helper()
	j, w := newLog(t)
	random := rand.New(rand.NewPCG(1, 1))
	var data []events.Data
	for _, kind := range allTypes(t) {
		d := kind.New()
		scramble(reflect.ValueOf(d).Elem(), random, 0)
		check(t, json.Unmarshal(must(json.Marshal(d))(t), d))
		if submitted, ok := d.(*events.JobSubmitted); ok {
			submitted.Secret = &events.Secret{Salt: "salt", Common: map[string]string{"A": "<1>"}, Jobs: []map[string]string{{"B": "2"}}}
			submitted.SecretDigest = submitted.Secret.Digest()
		}
		data = append(data, d)
	}
	abandon(t, j, add(t, w, data[:3]...))
	w = must(j.NewWriter(t.Context(), w.end))(t)
	for commit := range slices.Chunk(data[3:], 14) {
		add(t, w, commit...)
	}
	var messages [][]byte
	for _, msg := range must(j.fetch(t.Context(), 1, fetchMessages))(t) {
		messages = append(messages, msg.Data)
	}
	h, body, err := cutHeader(messages[len(messages)-1])
	check(t, err)
	messages, h.Parts = messages[:len(messages)-1], 2
	for i, part := range [][]byte{body[:100], body[100:]} {
		h.Part = i + 1
		messages = append(messages, must(h.appendMessage(nil, part))(t))
	}
	must(j.Files().PutString(t.Context(), string(events.DigestOf([]byte("input"))), "input"))(t)
	for suffix, content := range map[string][]byte{".stream": bytes.Join(messages, []byte("\f")), ".ndjson": []byte(exportOf(t, j)), ".tar.gz": backupOf(t, j)} {
		file := must(os.OpenFile(sample+suffix, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600))(t)
		must(file.Write(content))(t)
		check(t, file.Close())
	}
}

func TestTheSamplesOfFormat1StillRead(t *testing.T) {
	if *newSamples {
		writeSamples(t)
	}
	export := string(must(os.ReadFile(sample + ".ndjson"))(t))
	j := sampleLog(t, sampleMessages(t))
	if exportOf(t, j) != export {
		t.Error("the stream's export has changed")
	}
	evs := must(readAll(t.Context(), j, Position{}))(t)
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
	if !cmp.Equal(evs, must(readAll(t.Context(), restored, Position{}))(t)) || len(must(restored.Files().List(t.Context()))(t)) != 1 {
		t.Error("the backup does not restore the stream and its file")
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
