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
	Maintenance    WhyReason = "maintenance"
	Dependency     WhyReason = "dependency"
	Quota          WhyReason = "quota"
	Backoff        WhyReason = "backoff"
	Deferred       WhyReason = "deferred"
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

	Steps       []WhyStep       `json:"steps,omitempty" doc:"The conditions on a host, in order, with how many hosts are left after each."`
	Shortage    *WhyShortage    `json:"shortage,omitempty"`
	Limit       *WhyLimit       `json:"limit,omitempty"`
	Quota       *WhyQuota       `json:"quota,omitempty"`
	Window      *WhyWindow      `json:"window,omitempty"`
	Reservation *WhyReservation `json:"reservation,omitempty" doc:"The reservation that is in the job's way, or else its own."`
	Share       *WhyShare       `json:"share,omitempty"`
	Awaits      []WhyParent     `json:"awaits,omitempty" doc:"What must succeed first."`
}

// WhyStep is one condition that a host must meet.
type WhyStep struct {
	Condition string `json:"condition"`
	Hosts     int    `json:"hosts" doc:"The hosts that meet this and all earlier conditions."`
	RulesOut  int    `json:"rules_out" doc:"The hosts of the whole pool that do not meet this one."`
}

// WhyResource names a resource as job specs do.
type WhyResource string

// The resources.
const (
	WhyCPUs   WhyResource = "cpus"
	WhyMemory WhyResource = "memory_mb"
	WhyDisk   WhyResource = "disk_kb"
	WhyGPUs   WhyResource = "gpus"
)

// WhyShortage is the resource that ran out, or that no host has enough of.
type WhyShortage struct {
	Resource WhyResource     `json:"resource"`
	Needed   int64           `json:"needed" doc:"For each node."`
	Most     int64           `json:"most" doc:"The most that one slot has free, or has at all where the job is too large."`
	Host     events.HostName `json:"host,omitempty" doc:"Where that is."`
	Nodes    int             `json:"nodes"`
	NodesFit int             `json:"nodes_that_fit"`
	Total    int64           `json:"total" doc:"What the matching slots have in all."`
	Holders  []WhyHolder     `json:"holders,omitempty"`
}

// WhyHolder is a user who holds some of a resource or a limit.
type WhyHolder struct {
	User   events.UserName `json:"user"`
	Amount float64         `json:"amount"`
	Jobs   int             `json:"jobs"`
	First  events.JobID    `json:"first_job"`
}

// WhyLimit is the concurrency limit that a job waits for.
type WhyLimit struct {
	Name    events.LimitName `json:"name"`
	Needed  events.Amount    `json:"needed"`
	Limit   events.Amount    `json:"limit"`
	InUse   events.Amount    `json:"in_use"`
	Holders []WhyHolder      `json:"holders,omitempty"`
}

// WhyQuota is the user's ceiling, or the group's quota, that a job waits for.
type WhyQuota struct {
	User     events.UserName     `json:"user,omitempty"`
	Resource events.ResourceName `json:"resource,omitempty" doc:"What a user's ceiling bounds. A group's quota is in SLOT_WEIGHT."`
	Group    events.UserName     `json:"group,omitempty"`
	Needed   float64             `json:"needed"`
	Quota    float64             `json:"quota"`
	InUse    float64             `json:"in_use"`
	Holders  []WhyHolder         `json:"holders,omitempty"`
	Behind   events.UserName     `json:"behind,omitempty" doc:"A group that goes first, where the job's own may exceed its quota."`
}

// WhyWindow is the maintenance window that keeps a job off a host.
type WhyWindow struct {
	Host events.HostName `json:"host"`
	events.Window
}

// WhyReservation is a reservation, and whose it is.
type WhyReservation struct {
	Job    events.JobID      `json:"job"`
	Owner  events.UserName   `json:"owner"`
	Start  time.Time         `json:"start"`
	Hosts  []events.HostName `json:"hosts,omitempty"`
	Strict bool              `json:"strict,omitempty" doc:"No job may pass it, however short."`
}

// WhyShare is where the job's account stands in fair share.
type WhyShare struct {
	Account events.UserName `json:"account"`
	CPUs    int             `json:"cpus_in_use"`
	Due     float64         `json:"cpus_due"`
	// Behind is an account that goes first.
	Behind events.UserName `json:"behind"`
}

// WhyParent is a job or a cluster that a job comes after.
type WhyParent struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
}
