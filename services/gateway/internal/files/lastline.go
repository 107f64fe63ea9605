package files

import (
	"bytes"
	"context"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// tailBytes is how far from its end a stream's last line is looked for.
	tailBytes = 8 << 10
	// lineBytes is how much of that line is kept.
	lineBytes = 300
)

// LastError returns the last line of a job's standard error that is not blank,
// or "" if that is out of reach. The caller checks who may read it.
func (s *Service) LastError(ctx context.Context, id events.JobID) string {
	var end tail
	p := &printer{Service: s, outputInput: outputInput{ID: id}, stream: hostapi.Stderr, out: &end, last: tailBytes}
	at, err := p.locate(ctx)
	if err != nil || p.send(ctx, at) != nil {
		return ""
	}
	// A progress bar ends its lines with a carriage return alone.
	text := bytes.TrimSpace(end.text)
	line := bytes.TrimSpace(text[bytes.LastIndexAny(text, "\r\n")+1:])
	if len(line) > lineBytes {
		return strings.ToValidUTF8(string(line[:lineBytes]), "") + "…"
	}
	return string(line)
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-tailBytes, 0):]
	return len(p), nil
}
