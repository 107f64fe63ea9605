package routing

import (
	"bytes"
	"cmp"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

const (
	// maxItems bounds one list or object of a request, and maxValues all of them together.
	maxItems  = api.MaxClusterJobs
	maxValues = 10_000_000
	// maxDepth is the decoder's own limit.
	maxDepth = 10_000

	// The most memory that a submission took on its way into the log, for each
	// entry, each other value and each byte of its text.
	bytesPerObject = 3500
	bytesPerValue  = 80
	bytesPerByte   = 27

	// A body up to lightBody, or of up to lightWeight, is not worth counting.
	lightBody   = 4 << 10
	lightWeight = 8 << 20
	// sharedWeight bounds the requests that are in memory together. A heavier one is alone.
	sharedWeight = 1 << 30
)

// scales admits requests by the memory that they take once they are decoded,
// which their length does not tell: the three bytes of an empty entry take kilobytes.
type scales struct {
	// most is the weight of the heaviest request that the server survives.
	most, shared int64
	taken        *semaphore.Weighted
}

func newScales(memory int64) *scales {
	s := &scales{most: memory / 4 * 3, shared: min(sharedWeight, memory/4)}
	s.taken = semaphore.NewWeighted(s.shared)
	return s
}

// admit returns what to give back to s.taken once the request is answered.
func (s *scales) admit(text []byte) (share int64, _ error) {
	if len(text) <= lightBody {
		return 0, nil
	}
	weight, err := weigh(text)
	switch share = min(weight, s.shared); {
	case err != nil || weight <= lightWeight:
		return 0, err
	case weight > s.most:
		refusal := problem.New(http.StatusRequestEntityTooLarge, "body: it would take about %d MiB of memory, and this server has %d MiB for a request; send it in parts", weight>>20, s.most>>20)
		refusal.Field = "body"
		return 0, refusal
	case !s.taken.TryAcquire(share):
		return 0, errCrowded()
	}
	return share, nil
}

func errCrowded() *api.Problem {
	return problem.New(http.StatusTooManyRequests, "too many large requests are under way; try again")
}

// weigh estimates a body's memory, and refuses one with too many values. The decoder finds any other fault.
func weigh(text []byte) (int64, error) {
	type container struct {
		name  []byte
		items int
	}
	var open []container
	var last, name []byte
	var objects, values int64
	for token := range tokens(text) {
		switch token[0] {
		case '"':
			last = token
		case ':':
			name = last
		case '{', '[':
			if token[0] == '{' {
				objects++
			}
			if open, values = append(open, container{name, 1}), values+1; len(open) > maxDepth {
				return 0, nil
			}
		case '}', ']':
			open = open[:max(len(open)-1, 0)]
		case ',':
			if len(open) == 0 {
				continue
			}
			inner := &open[len(open)-1]
			if values, inner.items = values+1, inner.items+1; inner.items > maxItems {
				return 0, problem.Invalid(cmp.Or(string(bytes.Trim(inner.name, `"`)), "body"), "it is over the limit of 1,000,000 items")
			}
		}
	}
	if values > maxValues {
		return 0, problem.Invalid("body", "its %d values are over the limit of 10,000,000 in a request", values)
	}
	// Go writes each of these as six bytes.
	escaped := bytes.Count(text, []byte("<")) + bytes.Count(text, []byte(">")) + bytes.Count(text, []byte("&"))
	return objects*bytesPerObject + values*bytesPerValue + int64(len(text)+5*escaped)*bytesPerByte, nil
}
