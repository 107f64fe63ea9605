package events

import "fmt"

// Interaction is what a client is connected to while its job runs.
type Interaction string

// The interactions.
const (
	// InteractStdin takes the job's standard input from the client.
	InteractStdin Interaction = "stdin"
	// InteractTTY runs the job on a terminal that the client shows.
	InteractTTY Interaction = "tty"
)

// Entry is a way into a running job.
type Entry string

// The entries.
const (
	// EntryShell starts one more process in it.
	EntryShell Entry = "shell"
	// EntryAttach connects to an interactive job's own process.
	EntryAttach Entry = "attach"
	// EntryFile reads a file of its directory.
	EntryFile Entry = "file"
)

// JobEntered says that the event's actor was let into a running job. It has no
// command or path, since every user can read the log.
type JobEntered struct {
	ClaimRef
	Entry Entry `json:"entry"`
}

// Type implements [Data].
func (*JobEntered) Type() Type { return TypeJobEntered }

func (e *JobEntered) sentence() string {
	switch e.Entry {
	case EntryShell:
		return "a shell was opened in it on " + e.place()
	case EntryAttach:
		return "its client attached on " + e.place()
	case EntryFile:
		return "a file of its directory was opened on " + e.place()
	}
	return fmt.Sprintf("entered (%s) on %s", e.Entry, e.place())
}
