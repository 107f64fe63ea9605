package submitfile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

// slice selects items as Python's [start:end:step] does, with a positive step.
type slice struct {
	start, end *int
	step       int
}

var slicePattern = lazy.Regexp(`^\[\s*(-?\d+)?\s*:\s*(-?\d+)?\s*(?::\s*(-?\d+)?\s*)?\]`)

// cutSlice takes a slice from the front of text. Other text in brackets, such
// as a pattern for file names, is left alone.
func cutSlice(text string) (s slice, rest string, err error) {
	parts := slicePattern().FindStringSubmatch(text)
	if parts == nil {
		return slice{step: 1}, text, nil
	}
	var numbers [3]*int
	for i, part := range parts[1:] {
		if part == "" {
			continue
		}
		n, err := strconv.ParseInt(part, 10, 32)
		if err != nil {
			return slice{}, "", errors.New("a number in the slice is too large")
		}
		numbers[i] = new(int(n))
	}
	s = slice{start: numbers[0], end: numbers[1], step: 1}
	if numbers[2] != nil {
		s.step = *numbers[2]
	}
	if s.step < 1 {
		return slice{}, "", errors.New("the step of a slice must be 1 or more")
	}
	return s, strings.TrimSpace(text[len(parts[0]):]), nil
}

// of returns the first index that s selects among length items, and how many it selects.
func (s slice) of(length int) (first, count int) {
	bound := func(given *int, otherwise int) int {
		switch {
		case given == nil:
			return otherwise
		case *given < 0:
			return max(length+*given, 0)
		}
		return min(*given, length)
	}
	first, end := bound(s.start, 0), bound(s.end, length)
	return first, max(end-first+s.step-1, 0) / s.step
}
