package api

import "github.com/roost-sched/roost/events"

// ShellProtocol is what the connection of a shell, or of an interactive job's
// client, is upgraded to. Both sides then send one [ShellFrame] a line.
const ShellProtocol = "roost-shell"

// The limits of that protocol.
const (
	// ShellWindow is how many numbered frames a side may send that the other has not acknowledged.
	ShellWindow = 64
	// MaxShellData bounds the bytes in one frame, and MaxShellLine a frame's JSON.
	MaxShellData = 32 << 10
	MaxShellLine = 256 << 10
)

// ShellFrame is one line of a shell's connection. An empty one is a sign of life.
type ShellFrame struct {
	// N numbers a side's frames from 1. After a new connection, those without an
	// acknowledgement are sent again, and repeats are dropped.
	N int64 `json:"n,omitempty"`
	// Ack is the last of the other side's frames that the sender has taken.
	Ack int64 `json:"ack,omitempty"`

	// The client's numbered frames: first Start, and then its input.
	Start    *ShellStart `json:"start,omitempty"`
	Stdin    []byte      `json:"stdin,omitempty"`
	StdinEnd bool        `json:"stdin_end,omitempty"`
	// Size and Leave need no number, so they pass input that the process does not read.
	Size  *WindowSize `json:"size,omitempty"`
	Leave bool        `json:"leave,omitempty"`

	// The host's numbered frames: output, and last Exit or Error.
	Stdout []byte       `json:"stdout,omitempty"`
	Stderr []byte       `json:"stderr,omitempty"`
	Exit   *events.Exit `json:"exit,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// ShellStart says what a client wants.
type ShellStart struct {
	// Command is looked up in the job's PATH. Without one, a shell starts. A client that attaches has none.
	Command []string `json:"command,omitempty"`
	// Environment has variables to set where the job does not.
	Environment map[string]string `json:"environment,omitempty"`
	// Terminal, if set, gives a shell one. An interactive job has one if its spec says so.
	Terminal *Terminal `json:"terminal,omitempty"`
}

// Terminal describes the client's.
type Terminal struct {
	// Type becomes TERM.
	Type string `json:"type,omitempty"`
	WindowSize
}

// WindowSize is in characters.
type WindowSize struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}
