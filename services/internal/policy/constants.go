package policy

import "time"

// Waits are counted in horizons, the time that the pool takes to drain, so the
// policy is the same for jobs of seconds as for jobs of days.
const (
	// patienceHorizons is how long a job gives way to smaller ones, and
	// widthHorizons how much less one that needs the whole pool does.
	patienceHorizons = 3
	widthHorizons    = 1.5
	// graceHorizons is how late backfill may make a reserved job before its
	// reservation turns strict.
	graceHorizons = 3
	// debtWeight is what a core-second of past use counts beside one of a job's area.
	debtWeight = 0.01
)

const (
	// shutOutLengths keeps every share above zero: an account that has been shut
	// out for this many horizons, or times what its job would take
	// on the whole pool, goes first.
	shutOutLengths = 16
	// longQueue is how many like jobs may keep a later overdue job of their
	// user's waiting. A longer queue takes turns with it.
	longQueue = 16
	// unknownRunTime stands for a run time until some job has ended.
	unknownRunTime = 3600

	// maxHolds and maxPreemptors bound the jobs for which one pass sets slots aside.
	maxHolds      = 16
	maxPreemptors = 256
	maxLocalJobs  = 200
	// maxVainSearch bounds the slots that one pass looks at for jobs of one
	// user that then find no room.
	maxVainSearch = 200_000

	// retryPause is the wait for a pass that has left work undone, and
	// handoverPause that for the other half of a plan to be carried out.
	retryPause    = 10 * time.Millisecond
	handoverPause = 100 * time.Millisecond
)
