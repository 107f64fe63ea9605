package api

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// Period is the length of a usage report's rows. The zero value is one period for the whole report.
type Period string

// The periods. A week starts on Monday.
const (
	PeriodHour  Period = "hour"
	PeriodDay   Period = "day"
	PeriodWeek  Period = "week"
	PeriodMonth Period = "month"
)

// UnmarshalText reads a period in any letter case.
func (p *Period) UnmarshalText(text []byte) error {
	if *p = Period(bytes.ToLower(text)); !slices.Contains([]Period{"", PeriodHour, PeriodDay, PeriodWeek, PeriodMonth}, *p) {
		return fmt.Errorf("%.80q is not hour, day, week or month", text)
	}
	return nil
}

// UsageKey is something that a usage report tells jobs apart by.
type UsageKey string

// The usage keys.
const (
	ByUser  UsageKey = "user"
	ByGroup UsageKey = "group"
)

// UnmarshalText reads a key in any letter case.
func (k *UsageKey) UnmarshalText(text []byte) error {
	if *k = UsageKey(bytes.ToLower(bytes.TrimSpace(text))); *k != ByUser && *k != ByGroup {
		return fmt.Errorf("%.80q is not user or group", text)
	}
	return nil
}

// UsageReport is what jobs used and how long they waited, from Since up to Until.
type UsageReport struct {
	Since    time.Time      `json:"since"`
	Until    time.Time      `json:"until"`
	Accounts []AccountUsage `json:"accounts"`
	Limits   []LimitUsage   `json:"limits"`
}

// AccountUsage is one period of a user, an accounting group, or a user within a group.
type AccountUsage struct {
	Period    time.Time       `json:"period" doc:"When the period starts."`
	User      events.UserName `json:"user,omitempty"`
	Group     events.UserName `json:"group,omitempty"`
	CoreHours float64         `json:"core_hours" doc:"What running jobs held, whether or not they kept it busy."`
	GPUHours  float64         `json:"gpu_hours"`
	Starts    int             `json:"starts"`
	Completed int             `json:"completed"`
	Failed    int             `json:"failed" doc:"The completed jobs that did not exit 0."`
	MeanWait  events.Seconds  `json:"mean_wait_s" doc:"From becoming idle to starting, over the period's starts."`
	MaxWait   events.Seconds  `json:"max_wait_s"`

	Limits map[events.LimitName]LimitShare `json:"limits,omitempty"`
}

// LimitShare is how much of a concurrency limit was held in a period.
type LimitShare struct {
	Hours float64       `json:"hours" doc:"The amount in use, times the hours."`
	Peak  events.Amount `json:"peak"`
}

// LimitUsage is the whole pool's use of a concurrency limit in one period.
type LimitUsage struct {
	Period time.Time        `json:"period"`
	Name   events.LimitName `json:"name"`
	LimitShare
	Limit   *events.Amount `json:"limit,omitempty" doc:"Its size when it was last in use in the period."`
	AtLimit events.Seconds `json:"at_limit_s" doc:"How long all of it was in use."`
}
