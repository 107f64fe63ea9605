package submitfile

import (
	"errors"
	"fmt"
)

const (
	maxJobs = 1_000_000
	// maxItems is more than maxJobs, because a slice may take a part of a long list.
	maxItems     = 2 * maxJobs
	maxVariables = 1000
	// maxText bounds what the jobs hold that differs between them.
	maxText = 256 << 20
	// maxSteps bounds the work over all jobs. A step is a definition visited, a
	// command expanded, or so many bytes read or parsed.
	maxSteps           = 100_000_000
	bytesPerStep       = 16
	bytesParsedPerStep = 2
	// perString is what a string costs beside its bytes.
	perString = 16
)

var (
	errTooManyJobs  = errors.New("more than the limit of 1,000,000 jobs in a cluster")
	errTooManyItems = errors.New("more than the limit of 2,000,000 items in a list")
	errTooMuchText  = fmt.Errorf("the jobs grow past the limit of %d MiB; submit fewer at a time", maxText>>20)
	errTooManySteps = errors.New("too many commands for so many jobs; submit fewer at a time")
)
