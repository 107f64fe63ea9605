package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

const maxMemoryRetries = 1000

// cutLargerRequests parts "1GB, 2GB, 4GB" into the first request and the rest.
func cutLargerRequests(text string) (first, larger string) {
	first, larger, _ = strings.Cut(text, ",")
	first = strings.TrimSpace(first)
	if _, ok, _ := parseQuantity(first, megabyte); ok {
		return first, larger
	}
	return text, ""
}

// applyMemoryRetries lists the requests to try after the first, however the file gives them.
func (j *job) applyMemoryRetries(inRequest string) (err error) {
	first := j.spec.RequestMemory
	if j.spec.RequestMemoryExpr == "" {
		first = cmp.Or(first, defaultMemory)
	}
	list := func(text string) ([]events.Megabytes, error) { return parseLargerRequests(text, first) }
	used := "retry_request_memory"
	switch {
	case inRequest != "":
		used = "request_memory"
		j.spec.RetryRequestMemory, err = list(inRequest)
		err = j.fault(used, err)
	case j.value(used) != "":
		j.spec.RetryRequestMemory, err = optional(j, used, list)
	default:
		if j.spec.RetryRequestMemory, err = optional(j, "retry_request_memory_max", list); err != nil {
			return err
		}
		return j.applyMemoryIncrease(first)
	}
	for _, name := range []string{"retry_request_memory", "retry_request_memory_increase", "retry_request_memory_max"} {
		if name != used && j.value(name) != "" {
			j.warn(name, "no effect beside the list in "+used)
		}
	}
	return err
}

func parseLargerRequests(text string, previous events.Megabytes) ([]events.Megabytes, error) {
	var requests []events.Megabytes
	for part := range strings.SplitSeq(text, ",") {
		next, err := nextRequest(strings.TrimSpace(part), previous, 0)
		if err != nil {
			return nil, err
		}
		if requests, previous = append(requests, next), next; len(requests) > maxMemoryRetries {
			return nil, errTooManyRetries
		}
	}
	return requests, nil
}

var errTooManyRetries = fmt.Errorf("more than the limit of %d steps", maxMemoryRetries)

// applyMemoryIncrease puts the steps before the maximum, which is in the spec if there is one.
func (j *job) applyMemoryIncrease(current events.Megabytes) error {
	const name = "retry_request_memory_increase"
	if j.value(name) == "" {
		return nil
	}
	if j.spec.RequestMemoryExpr != "" {
		return j.fault(name, errors.New("needs a request_memory that is a number"))
	}
	most := j.spec.RetryRequestMemory
	var steps []events.Megabytes
	for len(steps) < maxMemoryRetries {
		next, err := nextRequest(j.value(name), current, current)
		if err != nil {
			return j.fault(name, err)
		}
		if len(most) == 0 {
			most = []events.Megabytes{next}
		}
		if next >= most[0] {
			j.spec.RetryRequestMemory = slices.Concat(steps, most)
			j.textBytes += perString * len(steps)
			return nil
		}
		steps, current = append(steps, next), next
	}
	return j.fault(name, errTooManyRetries)
}

// nextRequest reads a quantity, which is added to base, or an expression over RequestMemory.
func nextRequest(text string, current, base events.Megabytes) (events.Megabytes, error) {
	amount, isQuantity, err := parseQuantity(text, megabyte)
	if isQuantity {
		amount += int64(base)
	} else {
		amount, err = evaluateOver(text, current)
	}
	if next := events.Megabytes(amount); err == nil && next <= current {
		return 0, fmt.Errorf("each request must be larger than the one before, and %d MB is not more than %d MB", next, current)
	}
	return events.Megabytes(amount), err
}

func evaluateOver(text string, current events.Megabytes) (int64, error) {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return 0, err
	}
	var ad classad.Ad
	ad.SetValue("RequestMemory", classad.Int(int64(current)))
	number, ok := finiteNumber(expr.Eval(&classad.Env{My: &ad}))
	if !ok {
		return 0, errors.New("must be a quantity, or an expression that reads only RequestMemory")
	}
	return roundUp(number, megabyte)
}
