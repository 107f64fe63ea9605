package projection

import (
	"sync"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Expressions parses each distinct text once. It is safe for concurrent use,
// and its zero value is ready.
type Expressions struct {
	mu     sync.Mutex
	parsed map[events.Expression]*classad.Expr
	bytes  int
}

// Parse returns nil for empty text. Rules let only valid text into the log, so
// text that does not parse is the error value.
func (x *Expressions) Parse(text events.Expression) *classad.Expr {
	const maxBytes, entryBytes = 1 << 20, 64
	if text == "" {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if expr, ok := x.parsed[text]; ok {
		return expr
	}
	expr, err := classad.Parse(string(text))
	if err != nil {
		expr = classad.Literal(classad.Error())
	}
	if x.parsed == nil || x.bytes > maxBytes {
		x.parsed, x.bytes = map[events.Expression]*classad.Expr{}, 0
	}
	x.parsed[text] = expr
	x.bytes += len(text) + entryBytes
	return expr
}
