package submitfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// unit is the size in bytes of what a bare number counts.
type unit float64

const (
	// counted is the unit of things that have no size.
	counted  unit = 0
	kilobyte unit = 1 << 10
	megabyte unit = 1 << 20
)

// parseQuantity reads a number with an optional unit, rounded up to whole units
// of base. Text of another shape, such as an expression, is not ok.
func parseQuantity(text string, base unit) (amount int64, ok bool, err error) {
	suffix := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(suffix)], 64)
	suffix = strings.TrimSpace(suffix)
	if err != nil || strings.ContainsFunc(suffix, func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }) {
		return 0, false, nil // It is not a quantity, so the caller tries an expression.
	}
	if suffix != "" {
		size, known := unitNamed(suffix)
		if base == counted {
			return 0, true, errors.New("must be a number, without a unit")
		} else if !known {
			return 0, true, fmt.Errorf("unknown unit %q; use K, M, G or T", macro.Excerpt(suffix))
		}
		number *= float64(size / base)
	}
	amount, err = roundUp(number, base)
	return amount, true, err
}

func unitNamed(name string) (unit, bool) {
	name = strings.ToUpper(name)
	if name == "B" {
		return 1, true
	}
	power := strings.IndexByte("KMGTP", name[0]) + 1
	return unit(math.Pow(1024, float64(power))), power > 0 && (name[1:] == "" || name[1:] == "B" || name[1:] == "IB")
}

func roundUp(number float64, base unit) (int64, error) {
	const mostSize = 1 << 50
	switch {
	case number < 0:
		return 0, errors.New("must not be negative")
	case number > mostSize, base == counted && number > math.MaxInt32:
		return 0, errors.New("too large")
	}
	return int64(math.Ceil(number)), nil
}
