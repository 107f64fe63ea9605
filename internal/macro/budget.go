package macro

import (
	"errors"
	"fmt"
	"time"
)

// The stated limits.
const (
	// MaxFileSize bounds a file together with all that it includes.
	MaxFileSize = 64 << 20
	// MaxIncludeDepth bounds includes within includes.
	MaxIncludeDepth = 20
	// MaxValueSize bounds what macros may make of one value.
	MaxValueSize = 16 << 20

	maxIncludes    = 10_000
	maxDefinitions = 200_000
	maxNesting     = 200
)

// Work is counted in steps, each about as costly as looking up one name.
const (
	bytesPerCopyStep = 64
	bytesPerScanStep = 16
	stepsPerCall     = 8
	stepsPerEval     = 40
	timePerStep      = 100 * time.Nanosecond
	mostStepsPerEval = fullBudget / 16
	fullBudget       = 2_000_000
	stepsPerRequest  = 512
)

// ErrRunaway is behind every error about a macro loop or an expansion past a limit.
var ErrRunaway = errors.New("runaway macro")

var (
	errTooLarge = fmt.Errorf("%w: the value grows past the limit of %d MiB", ErrRunaway, MaxValueSize>>20)
	errTooSlow  = fmt.Errorf("%w: expanding takes too many steps, as when macros multiply one another", ErrRunaway)
	errTooDeep  = fmt.Errorf("%w: nested past the limit of %d levels", ErrRunaway, maxNesting)
)

// budget is a leaky bucket of steps. Each request drains a little, so a million
// ordinary expansions pass, while one huge expansion or a run of large ones does not.
type budget struct{ spent int }

func (b *budget) request() { b.spent = max(0, min(b.spent, fullBudget)-stepsPerRequest) }

func (b *budget) spend(steps int) error {
	b.spent += steps
	if b.spent > fullBudget {
		return errTooSlow
	}
	return nil
}
