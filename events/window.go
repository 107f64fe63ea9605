package events

import "time"

// Window is a time for maintenance, in which a host is drained.
type Window struct {
	At     time.Time `json:"at"`
	Until  time.Time `json:"until,omitzero" doc:"By default, until it is undrained."`
	Reason string    `json:"reason,omitempty"`
	Evict  bool      `json:"evict,omitempty" doc:"Jobs that still run when it begins are stopped and queued again."`
}

// HostDrainPlanned gives a host a window, in place of any that it had. Until that
// begins, only jobs that should end in time start there. [HostDrained] and
// [HostUndrained] each end the plan.
type HostDrainPlanned struct {
	Host HostName `json:"host"`
	Window
}

// Type implements [Data].
func (*HostDrainPlanned) Type() Type { return TypeHostDrainPlanned }

func (e *HostDrainPlanned) sentence() string {
	text := string(e.Host) + " will be drained at " + moment(e.At)
	if !e.Until.IsZero() {
		text += ", until " + moment(e.Until)
	}
	return text
}

// PoolDrained gives a window to each new host that joins before it ends, in place
// of any earlier one. The hosts that are in the pool get events of their own.
type PoolDrained struct{ Window }

// Type implements [Data].
func (*PoolDrained) Type() Type { return TypePoolDrained }

func (e *PoolDrained) sentence() string {
	text := "every host, also one that joins later, is drained from " + moment(e.At)
	if !e.Until.IsZero() {
		text += " until " + moment(e.Until)
	}
	return because(text, e.Reason)
}

// PoolUndrained undoes [PoolDrained].
type PoolUndrained struct{}

// Type implements [Data].
func (*PoolUndrained) Type() Type { return TypePoolUndrained }

func (*PoolUndrained) sentence() string { return "hosts that join take jobs again" }
