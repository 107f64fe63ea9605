package hostapi

import "github.com/roost-sched/roost/events"

// Figures is what a host measures of itself and of its runs. None of it is logged.
type Figures struct {
	// Clock is when they were taken, on a clock of the host's that never jumps.
	Clock events.Seconds `json:"clock_s"`
	Load  Load           `json:"load"`
	// Runs is in order of id. It leaves out those that have not been measured.
	Runs    []RunUsage `json:"runs,omitempty"`
	Blocked []Blocked  `json:"blocked,omitempty"`
}

// Blocked is a run that waits for a path which does not answer.
type Blocked struct {
	Run  RunID  `json:"run"`
	Path string `json:"path"`
}

// Load is how busy a machine is.
type Load struct {
	// Total is the load average over a minute, and Jobs the part of it that is the pool's.
	Total float64 `json:"total"`
	Jobs  float64 `json:"jobs"`
	// KeyboardIdle is the time since input on any terminal, and ConsoleIdle on one of the machine's own.
	KeyboardIdle events.Seconds `json:"keyboard_idle_s"`
	ConsoleIdle  events.Seconds `json:"console_idle_s"`
}

// RunUsage is what a run has consumed so far.
type RunUsage struct {
	Run RunID `json:"run"`
	// Age is how long before Clock it was measured.
	Age events.Seconds `json:"age_s,omitempty"`
	events.Usage
}
