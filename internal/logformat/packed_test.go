package logformat

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/logformat/logtest"
	"github.com/roost-sched/roost/internal/need"
)

// packedSample is a job's life in one message.
const packedSample = "testdata/format2.message"

func lifeMessage(tb testing.TB) []byte {
	tb.Helper()
	body := must(NewEncoder().Encode(0, logtest.Life()))(tb)
	h := body.Header(Position{}, MaxMessage)
	return must(h.AppendMessage(nil, body.Bytes))(tb)
}

func TestTheSampleOfFormat2StillReads(t *testing.T) {
	t.Parallel()
	commit := must(NewAssembler(Position{}).Add(must(os.ReadFile(packedSample))(t)))(t)
	if evs := must(commit.Events())(t); len(evs) != 7 {
		t.Errorf("it has %d events", len(evs))
	}
	sum := sha256.Sum256(dictionary)
	if !bytes.Contains(must(os.ReadFile("../../docs/log-format.md"))(t), hex.AppendEncode(nil, sum[:])) {
		t.Error("the dictionary is not the one that the manual names, and that stored logs need")
	}
}

func TestAnAuditorCanUnpackWithZstd(t *testing.T) {
	t.Parallel()
	message := lifeMessage(t)
	header, frame, _ := bytes.Cut(AppendPacked(nil, message), []byte("\n"))
	cmd := exec.CommandContext(t.Context(), need.Program(t, "zstd"), "-d", "-D", "format2.dict")
	cmd.Stdin = bytes.NewReader(frame)
	if got := must(cmd.Output())(t); string(header) != `{"format":2}` || !bytes.Equal(got, message) || 2*len(frame) > len(message) {
		t.Errorf("%s and %d bytes gave %s", header, len(frame), got)
	}
}

func TestPackingNeverLengthensAMessage(t *testing.T) {
	t.Parallel()
	message := make([]byte, 1000)
	rand.Read(message)
	if got := AppendPacked([]byte("before"), message); string(got) != "before"+string(message) {
		t.Errorf("it has %d bytes", len(got))
	}
}

func TestNoChangeToAPackedMessageChangesAnEvent(t *testing.T) {
	t.Parallel()
	packed := AppendPacked(nil, lifeMessage(t))
	want := must(NewAssembler(Position{}).Add(packed))(t)
	for i := range packed {
		flipped := bytes.Clone(packed)
		flipped[i] ^= 1 << (i % 8)
		for _, message := range [][]byte{flipped, packed[:i]} {
			got, err := NewAssembler(Position{}).Add(message)
			if _, damaged := errors.AsType[*DamageError](err); !damaged && (err != nil || got != nil && !bytes.Equal(got.lines, want.lines)) {
				t.Fatalf("at byte %d: %v", i, err)
			}
		}
	}
}

func TestAPackedMessageHoldsNoMoreThanAMessage(t *testing.T) {
	t.Parallel()
	for size, sound := range map[int]bool{MaxMessage: true, MaxMessage + 1: false} {
		message := append(lifeMessage(t), strings.Repeat("x", size)...)[:size]
		if _, _, err := CutHeader(AppendPacked(nil, message)); (err == nil) != sound {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func BenchmarkPack(b *testing.B) {
	message := lifeMessage(b)
	packed := AppendPacked(nil, message)
	b.Run("pack", func(b *testing.B) {
		for room := []byte(nil); b.Loop(); {
			room = AppendPacked(room[:0], message)
		}
		b.ReportMetric(float64(len(message))/float64(len(packed)), "ratio")
	})
	b.Run("unpack", func(b *testing.B) {
		for b.Loop() {
			must(unpacked(packed))(b)
		}
	})
}
