package policy

import "time"

// Waits are counted in horizons, the time that the pool takes to drain, so the
// policy is the same for jobs of seconds as for jobs of days.
// docs/schedule-quality.md says how these were chosen.
const (
	// patienceHorizons is the longest that a job gives way to smaller ones.
	patienceHorizons = 4
	// contenderHorizons is the wait after which shares decide a job's turn.
	contenderHorizons = 2 * patienceHorizons
	// briefHorizons is the longest that a brief job runs.
	briefHorizons = 0.1
	// graceSpreads is how late backfill may make a reserved job before its
	// reservation is tightened. Where run times are alike a drain idles little, and there is
	// nothing to wait for.
	graceSpreads = 4
	// debtWeight is what a core-second of past use counts beside one of a job's area.
	debtWeight = 0.003
	// drainReuse is how much of its next job's width a user may lately have had
	// and still be owed. It lets wide jobs follow each other for about a horizon.
	drainReuse = 2.0 / 3
	// shareStepHorizons is the longest that past use stays as last reckoned.
	shareStepHorizons = 0.25
)

const (
	// shutOutLengths keeps every share above zero: an account that has been shut
	// out for this many horizons, or times what its job would take
	// on the whole pool, goes first.
	shutOutLengths = 16
	// unknownRunTime stands for a run time until some job has ended.
	unknownRunTime = 3600

	// maxReservations and maxPreemptors bound the jobs for which one pass sets slots aside.
	maxReservations = 16
	maxPreemptors   = 256
	// maxVainSearch bounds the slots that one pass looks at for jobs of one
	// user that then find no room.
	maxVainSearch = 200_000

	// retryPause is the wait for a pass that has left work undone.
	retryPause = 10 * time.Millisecond
	// leastParked is how long an account's later waiting jobs may go without a turn, if a horizon is less.
	leastParked = 10 * time.Second
)
