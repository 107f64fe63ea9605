package joblog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/table"
)

// maxEntry bounds what is kept of a file that is no job log.
const maxEntry = 1 << 20

// ErrMalformed is text that is no entry. A [Reader] goes on after it.
var ErrMalformed = errors.New("this is not a job event log")

// Heading is what every entry says first.
type Heading struct {
	Code api.JobLogCode
	Job  events.JobID
	// Stamp is the time, as it is written.
	Stamp string
}

// Found is an entry in a file.
type Found struct {
	Heading
	// Text is valid until the next entry is read.
	Text []byte
}

// Lines returns the entry's text, cleaned of all that steers a terminal but its tabs.
func (f *Found) Lines() (lines []string) {
	for line := range strings.Lines(string(f.Text)) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i := range cells {
			cells[i] = table.Clean(cells[i])
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	return lines
}

// Reader reads a log, as text or as XML, that may still grow.
type Reader struct {
	in *bufio.Reader
	// text is the entry so far, and start is where its last line begins.
	text        []byte
	start, line int
}

// NewReader reads from the start of an entry.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(r, 64<<10)} }

// Rest returns what follows the last whole entry, once Next has given [io.EOF].
func (r *Reader) Rest() []byte { return r.text }

// Next returns the next whole entry. After [io.EOF] it may be called again.
func (r *Reader) Next() (Found, error) {
	for {
		more, err := r.in.ReadSlice('\n')
		r.text = append(r.text, more...)
		if len(r.text) > maxEntry {
			r.text, r.start = r.text[:0], 0
			return Found{}, r.malformed()
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return Found{}, err
		}
		last := string(bytes.TrimRight(r.text[r.start:], " \r\n"))
		r.start, r.line = len(r.text), r.line+1
		if last == "..." || last == "</c>" {
			return r.take()
		}
	}
}

func (r *Reader) malformed() error { return fmt.Errorf("line %d: %w", r.line, ErrMalformed) }

var (
	textHeading = lazy.Regexp(`(?m)^\x{FEFF}?(\d{3}) \((\d+)\.(-?\d+)\.-?\d+\) (\S+ \S+)`)
	xmlHeading  = lazy.Regexp(`<a n="(EventTypeNumber|Cluster|Proc|EventTime)"><[is]>([^<]*)<`)
)

func (r *Reader) take() (Found, error) {
	found := Found{Text: r.text}
	r.text, r.start = r.text[:0], 0
	var code, cluster, proc string
	if parts := textHeading().FindSubmatch(found.Text); parts != nil {
		code, cluster, proc, found.Stamp = string(parts[1]), string(parts[2]), string(parts[3]), string(parts[4])
	} else {
		fields := map[string]string{}
		for _, parts := range xmlHeading().FindAllSubmatch(found.Text, -1) {
			fields[string(parts[1])] = string(parts[2])
		}
		code, cluster, proc = fields["EventTypeNumber"], fields["Cluster"], fields["Proc"]
		found.Stamp = strings.Replace(fields["EventTime"], "T", " ", 1)
	}
	codeNumber, badCode := strconv.Atoi(code)
	clusterNumber, badCluster := strconv.ParseInt(cluster, 10, 64)
	procNumber, badProc := strconv.Atoi(proc)
	if errors.Join(badCode, badCluster, badProc) != nil {
		return Found{}, r.malformed()
	}
	found.Code, found.Job = api.JobLogCode(codeNumber), events.JobID{Cluster: events.ClusterID(clusterNumber), Proc: procNumber}
	return found, nil
}
