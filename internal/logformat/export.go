package logformat

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/roost-sched/roost/events"
)

const (
	// chainMember opens the member that an export adds at the end of each event.
	chainMember = `,"chain":{`
	// maxLine is past the largest submission, with every character escaped.
	maxLine = 512 << 20
)

// link is the chain member of one line. The CRC only points at the line that
// changed: the hash is the proof.
type link struct {
	first bool
	// hash is set on the last line of a commit, and end on the last of all.
	hash events.Digest
	end  bool
}

// appendTo appends what takes the place of the closing brace of a stored line.
func (l link) appendTo(b, line []byte) []byte {
	b = append(b, chainMember...)
	if l.first {
		b = append(strconv.AppendInt(append(b, `"format":`...), format, 10), ',')
	}
	var crc [4]byte
	binary.BigEndian.PutUint32(crc[:], crc32.ChecksumIEEE(line))
	b = append(hex.AppendEncode(append(b, `"crc":"`...), crc[:]), '"')
	if l.hash != "" {
		b = append(append(append(b, `,"hash":"`...), l.hash...), '"')
	}
	if l.end {
		b = append(b, `,"end":true`...)
	}
	return append(b, "}}"...)
}

// problemLine takes the place of the first event that an export could not read.
type problemLine struct {
	Problem string     `json:"problem"`
	Seq     events.Seq `json:"seq"`
}

// Source calls each for the commits of a log, from its start.
type Source func(each func(*Commit) error) error

// WriteExport writes a log as NDJSON, without secrets, for [ReadExport]. Damage to
// the log is no error here: the export tells of it, and fails to verify.
func WriteExport(w io.Writer, log Source) error {
	out := bufio.NewWriterSize(w, 64<<10)
	// A commit is written once it is known whether it is the last.
	var pending *Commit
	err := log(func(c *Commit) error {
		previous := pending
		pending = c
		return previous.export(out, false)
	})
	damage, isDamage := errors.AsType[*DamageError](err)
	if err == nil || isDamage {
		err = pending.export(out, !isDamage)
	}
	if err == nil && isDamage {
		err = json.NewEncoder(out).Encode(problemLine{damage.Problem, damage.Seq})
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func (c *Commit) export(out *bufio.Writer, end bool) error {
	if c == nil {
		return nil
	}
	seq := c.First
	for line := range c.Lines() {
		l := link{first: seq == 1}
		if seq == c.End.Seq {
			l.hash, l.end = c.End.Hash, end
		}
		_, _ = out.Write(bytes.TrimSuffix(line, []byte("}"))) // The next write has the same error.
		if _, err := out.Write(append(l.appendTo(out.AvailableBuffer(), line), '\n')); err != nil {
			return err
		}
		seq++
	}
	return nil
}

// ReadExport calls each for the commits of an export, and checks their chain.
// They have no secrets and no stream sequence. If a line was changed, dropped,
// repeated or moved, the error is a [*DamageError].
func ReadExport(r io.Reader, each func(*Commit) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), maxLine)
	var export exportReader
	for number := 1; lines.Scan(); number++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		commit, err := export.add(text, number)
		if commit != nil {
			err = each(commit)
		}
		if err != nil {
			// A line that a failed read cut short says nothing of the log.
			return cmp.Or(lines.Err(), err)
		}
	}
	if lines.Err() == nil && !export.ended {
		return Damaged(export.seq+1, "the export ends before it, without the mark of its last line: it was cut short")
	}
	return lines.Err()
}

type exportReader struct {
	end Position
	// seq is the last event read, and lines those since end.
	seq     events.Seq
	lines   []byte
	ended   bool
	scratch []byte
}

// add takes one line, and returns the commit that it ends, if any.
func (x *exportReader) add(text []byte, number int) (*Commit, error) {
	x.seq++
	l, err := x.addLine(text)
	if _, told := errors.AsType[*DamageError](err); told {
		return nil, err
	} else if err != nil {
		return nil, Damaged(x.seq, "line %d: %v", number, err)
	}
	if l.hash == "" {
		return nil, nil // A line that ends no commit is no error.
	}
	if chain(x.end.Hash, x.lines) != l.hash {
		return nil, mismatch(x.end.Seq+1, x.seq)
	}
	commit := &Commit{First: x.end.Seq + 1, End: Position{Seq: x.seq, Hash: l.hash}, lines: bytes.Clone(x.lines), redacted: true}
	x.end, x.lines, x.ended = commit.End, x.lines[:0], l.end
	return commit, nil
}

// addLine checks a line by itself, and keeps it in its stored form.
func (x *exportReader) addLine(text []byte) (link, error) {
	at := bytes.LastIndex(text, []byte(chainMember))
	x.scratch = append(strconv.AppendUint(append(x.scratch[:0], `{"seq":`...), uint64(x.seq), 10), ',')
	if x.ended {
		return link{}, errors.New("it comes after the export's last line")
	}
	if at < 0 || !bytes.HasPrefix(text, x.scratch) {
		return link{}, x.diagnose(text)
	}
	start, member := len(x.lines), text[at:]
	x.lines = append(append(x.lines, text[:at]...), "}\n"...)
	l := link{first: x.seq == 1}
	if _, rest, ok := bytes.Cut(member, []byte(`"hash":"`)); ok {
		hash, rest, _ := bytes.Cut(rest, []byte(`"`))
		l.hash, l.end = events.Digest(hash), len(hash) > 0 && bytes.HasPrefix(rest, []byte(`,"end"`))
	}
	if x.scratch = l.appendTo(x.scratch[:0], x.lines[start:len(x.lines)-1]); !bytes.Equal(x.scratch, member) {
		return link{}, x.diagnose(text)
	}
	return l, nil
}

// diagnose says what is wrong with a line that is not the one due.
func (x *exportReader) diagnose(text []byte) error {
	var line struct {
		problemLine
		Chain *struct{ Format int }
	}
	switch err := json.Unmarshal(text, &line); {
	case err != nil:
		return fmt.Errorf("it is not an event in JSON: %w", err)
	case line.Problem != "":
		return Damaged(line.Seq, "the server could not read it: %s", line.Problem)
	case line.Chain == nil:
		return errors.New(`it has no "chain" member, as every line from roost audit export has`)
	case line.Chain.Format > format:
		return newerFormat(line.Chain.Format, format)
	case line.Seq != x.seq:
		return fmt.Errorf("event %d stands in its place", line.Seq)
	default:
		return errors.New("it has changed since it was exported")
	}
}
