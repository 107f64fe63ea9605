package api

import (
	"fmt"

	"github.com/roost-sched/roost/events"
)

// The stated limits. Input past one is refused with an error that names it.
const (
	MaxClusterJobs  = events.MaxClusterJobs
	MaxRequestBytes = 64 << 20
	MaxPageSize     = 10_000
)

// Cursor continues a list. It is opaque.
type Cursor string

// Page is one page of a list. Next is empty on the last.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  Cursor `json:"next,omitempty"`
}

// Problem is the body of every error, as application/problem+json.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Field is the part of the request at fault, where there is one.
	Field string `json:"field,omitempty"`
}

// FieldQueuedJobs is the Field of a refusal by MAX_JOBS_PER_OWNER, which lifts as the owner's jobs finish.
const FieldQueuedJobs = "queued_jobs"

func (p *Problem) Error() string {
	if p.Detail == "" {
		return fmt.Sprintf("%d %s", p.Status, p.Title)
	}
	return p.Detail
}
