package hostapi

import "github.com/roost-sched/roost/events"

// ShellID names a shell, so that a new connection can take it up.
type ShellID string

// ShellCall connects a client to a process in a run. The tunnel then carries the
// frames of [api.ShellProtocol]. It ends cleanly if the client closed its connection.
type ShellCall struct {
	Run RunID `json:"run"`
	// A shell is known by its ID and its User together.
	ID   ShellID         `json:"id"`
	User events.UserName `json:"user"`
	// Attach asks for an interactive job's own process, in place of a new one.
	Attach bool `json:"attach,omitempty"`
	// Resume starts nothing: 410 says that the shell is over.
	Resume bool `json:"resume,omitempty"`
}

// ScratchCall asks for a file of a run. The agent sends the bytes, and ends the tunnel.
type ScratchCall struct {
	Run RunID `json:"run"`
	// Either Path or Stream is set.
	Path   string `json:"path,omitempty"`
	Stream Stream `json:"stream,omitempty"`
	// Last, if set, skips all but so many bytes.
	Last int64 `json:"last,omitempty"`
	// Follow goes on until the run's processes are gone.
	Follow bool `json:"follow,omitempty"`
}
