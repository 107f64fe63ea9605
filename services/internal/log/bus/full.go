package bus

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// ExplainBy gives the client a way to tell that the log's disk is full, which
// stops a controller in many ways. Call it before any request.
func (c *Client) ExplainBy(full func() bool) { c.full = full }

// NoRoom is the refusal of a request for want of room.
func NoRoom() *rules.Error {
	return &rules.Error{Kind: rules.Full, Message: "the disk that holds the pool's log is full; nothing was changed"}
}

// explain names a full disk as the cause of a refusal, if it is. Hosts and
// servers are still told to try again, as they are when the outcome is unknown.
func (c *Client) explain(refusal *rules.Error, request *Request, taken bool) *rules.Error {
	if refusal.Kind != rules.Unavailable || c.full == nil || !c.full() {
		return refusal
	}
	if taken && request.Command != nil {
		return &rules.Error{Kind: rules.Unavailable, Message: "the disk that holds the pool's log is full; the request may yet take effect when it has room"}
	}
	full := NoRoom()
	if !request.FromUser() {
		full.Kind = rules.Unavailable
	}
	return full
}

// FromUser reports whether a person waits for the answer: it is not that of a host or a service.
func (r *Request) FromUser() bool {
	if c := r.Command; c != nil {
		return c.Join == nil && c.Report == nil && c.JobLogs == nil && c.Outputs == nil && c.Allocate == nil && c.By.Role != events.RoleAgent
	}
	return r.Host == "" && !r.Dedicated
}
