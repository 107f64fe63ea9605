package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/table"
)

// console prints messages, each as one clean line. It is safe for concurrent use.
type console struct {
	stdout, stderr io.Writer
	mu             sync.Mutex
}

// sayf prints a result.
func (c *console) sayf(format string, args ...any) { c.line(c.stdout, fmt.Sprintf(format, args...)) }

// notef prints a remark beside the results.
func (c *console) notef(format string, args ...any) { c.line(c.stderr, fmt.Sprintf(format, args...)) }

func (c *console) line(w io.Writer, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(w, table.Clean(text))
}

// explain prints an explanation: the answer, then the figures, then what to do.
func (c *console) explain(w io.Writer, prefix string, why api.Why) {
	c.line(w, prefix+why.Summary)
	for _, detail := range why.Details {
		c.line(w, "  "+detail)
	}
	if !why.ExpectedStart.IsZero() {
		c.line(w, "  Expected start: "+moment(why.ExpectedStart))
	}
	if why.Suggestion != "" {
		c.line(w, "  "+why.Suggestion)
	}
}

// warnings shows what the SDK logs as a command's warnings.
type warnings struct{ *console }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for attr := range record.Attrs {
		text += " (" + attr.Value.String() + ")"
	}
	w.notef("warning: %s", text)
	return nil
}
