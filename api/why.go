package api

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// WhyReason is the one thing that keeps a job from running.
type WhyReason string

// The reasons.
const (
	NoMatchingHost WhyReason = "no_matching_host"
	TooLarge       WhyReason = "too_large"
	ResourcesBusy  WhyReason = "resources_busy"
	LimitInUse     WhyReason = "limit_in_use"
	LimitTooSmall  WhyReason = "limit_too_small"
	Reserved       WhyReason = "reserved"
	FairShare      WhyReason = "fair_share"
	Dependency     WhyReason = "dependency"
	Held           WhyReason = "held"
	NotIdle        WhyReason = "not_idle"
)

// Why explains a job's wait.
type Why struct {
	Job     events.JobID `json:"job"`
	Reason  WhyReason    `json:"reason"`
	Summary string       `json:"summary" doc:"One plain sentence."`
	// Details are the figures, as lines to print under the summary.
	Details       []string  `json:"details,omitempty"`
	Suggestion    string    `json:"suggestion,omitempty" doc:"The smallest change that would let the job run."`
	Never         bool      `json:"never,omitempty" doc:"The job can never run on the pool as it is."`
	ExpectedStart time.Time `json:"expected_start,omitzero"`
}
