package eventlog

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
)

// digestKeys begin the members of an event that name a job's files by their
// content. Whoever can guess the content can check the guess against one.
var digestKeys = [][]byte{[]byte(`"stdout":"`), []byte(`"stderr":"`), []byte(`"outputs":"`), []byte(`"inputs":"`), []byte(`"saved":"`)}

// keptOwners bounds the clusters whose owners a stream remembers.
const keptOwners = 4096

// censor takes the digests of other users' files out of a user's events.
type censor struct {
	pool *pool.Reader
	user events.UserName
	owns map[events.ClusterID]bool
}

func (c *censor) apply(ctx context.Context, line []byte) []byte {
	if bare := withoutDigests(line); len(bare) < len(line) && !c.isOwn(ctx, line) {
		return bare
	}
	return line
}

func (c *censor) isOwn(ctx context.Context, line []byte) bool {
	// An event names its job before any text that a user wrote.
	_, rest, _ := bytes.Cut(line, []byte(`"job":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	id, err := events.ParseJobID(string(text))
	if err != nil {
		return false
	}
	own, known := c.owns[id.Cluster]
	if !known {
		tally, _, err := c.pool.Tally(ctx, c.pool.Now(), id.Cluster)
		if len(c.owns) >= keptOwners {
			clear(c.owns)
		}
		own = err == nil && tally.Owner == c.user
		c.owns[id.Cluster] = own
	}
	return own
}

func withoutDigests(line []byte) []byte {
	for _, key := range digestKeys {
		line = withoutMembers(line, key)
	}
	return line
}

// withoutMembers returns the line itself if it has no digest under that key.
func withoutMembers(line, key []byte) []byte {
	const digits = 2 * sha256.Size
	var kept []byte
	for from := 0; ; {
		at := bytes.Index(line[from:], key)
		if at < 0 && kept == nil {
			return line
		} else if at < 0 {
			return append(kept, line...)
		}
		start := from + at
		end := start + len(key) + digits + 1
		if start > 0 && line[start-1] == '\\' || end >= len(line) || !isDigest(line[end-1-digits:end]) {
			from = start + len(key)
			continue
		}
		if kept = append(kept, line[:start]...); line[end] == ',' {
			end++
		} else {
			kept = bytes.TrimSuffix(kept, []byte(","))
		}
		line, from = line[end:], 0
	}
}

// isDigest takes the text after an opening quote.
func isDigest(text []byte) bool { return string(bytes.TrimLeft(text, "0123456789abcdef")) == `"` }
