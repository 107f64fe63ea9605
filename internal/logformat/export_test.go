package logformat

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

func smallExport(t *testing.T) (lines []string, end Position) {
	t.Helper()
	var export strings.Builder
	check(t, WriteExport(&export, func(each func(*Commit) error) error {
		log := NewAssembler(Position{})
		for _, data := range [][]events.Data{{logtest.Note(1)}, {logtest.Submission("hunter2"), &events.HostDrained{Reason: chainMember + `"end":true}}`}, logtest.Note(2)}, {logtest.Note(3)}} {
			body := must(NewEncoder().Encode(end.Seq, logtest.Numbered(end.Seq, data...)))(t)
			h := body.Header(end, len(body.Bytes))
			check(t, each(must(log.Add(must(h.AppendMessage(nil, body.Bytes))(t)))(t)))
			end = log.End()
		}
		return nil
	}))
	return slices.Collect(strings.Lines(export.String())), end
}

func readExport(text string) (end Position, err error) {
	err = ReadExport(strings.NewReader(text), func(c *Commit) error {
		end = c.End
		_, err := c.Events()
		return err
	})
	return end, err
}

func wantDamage(t *testing.T, lines []string, seq int) {
	t.Helper()
	_, err := readExport(strings.Join(lines, ""))
	if damage, ok := errors.AsType[*DamageError](err); !ok || seq > 0 && damage.Seq != events.Seq(seq) {
		t.Fatalf("got %v, want damage at %d, from\n%s", err, seq, strings.Join(lines, ""))
	}
}

func TestAnExportVerifiesHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	lines, want := smallExport(t)
	text := strings.Join(lines, "")
	for _, saved := range []string{text, strings.TrimSpace(text), "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n\r\n")} {
		if got := must(readExport(saved))(t); got.Seq != want.Seq || got.Hash != want.Hash {
			t.Errorf("it ends at %+v, want %+v", got, want)
		}
	}
	for _, line := range lines {
		check(t, json.Unmarshal([]byte(line), new(events.Event)))
	}
	if strings.Contains(text, "hunter2") || strings.Contains(text, "salt") {
		t.Errorf("a secret is in\n%s", text)
	}
}

func TestAnyChangeToAnExportIsCaught(t *testing.T) {
	t.Parallel()
	lines, _ := smallExport(t)
	for i, line := range lines {
		wantDamage(t, slices.Delete(slices.Clone(lines), i, i+1), i+1)
		wantDamage(t, slices.Insert(slices.Clone(lines), i, line), i+2)
		wantDamage(t, lines[:i], i+1)
		changed := slices.Clone(lines)
		if i > 0 {
			changed[i-1], changed[i] = changed[i], changed[i-1]
			wantDamage(t, changed, i)
			copy(changed, lines)
		}
		for at := range len(line) - 1 {
			seq := i + 1
			if at > strings.LastIndex(line, chainMember) {
				seq = 0 // A wrong hash is laid to its whole commit.
			}
			for _, edit := range []string{"", string(line[at] ^ 1), string(line[at] ^ 0x20)} {
				changed[i] = line[:at] + edit + line[at+1:]
				wantDamage(t, changed, seq)
			}
		}
	}
}

func TestAChangeThatMendsItsCRCBreaksTheChain(t *testing.T) {
	t.Parallel()
	lines, _ := smallExport(t)
	event := strings.Replace(lines[1][:strings.LastIndex(lines[1], chainMember)], "alice", "bob", 1)
	lines[1] = string(link{}.appendTo([]byte(event), []byte(event+"}"))) + "\n"
	wantDamage(t, lines, 2)
}

func TestALostConnectionIsNoVerdictOnAnExport(t *testing.T) {
	t.Parallel()
	lines, _ := smallExport(t)
	lost := errors.New("lost")
	r := io.MultiReader(bytes.NewBufferString(lines[0]+lines[1][:30]), iotest.ErrReader(lost))
	if err := ReadExport(r, func(*Commit) error { return nil }); !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
}
