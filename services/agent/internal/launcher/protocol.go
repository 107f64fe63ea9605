// Package launcher lets a gang's job start commands on its other nodes, as rsh
// would, and makes mpirun do so.
//
// The program that the job runs is the roost binary under another name. It hands
// each [Step] to its host's agent over a Unix socket, and the agent passes it to
// the [Node] that it is for, through a gateway if that is on another host. Every
// step is safe to repeat, so a command and its streams outlast any connection.
//
// The package trusts its caller to check who sends a step.
package launcher

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// ProgramName is the name by which the binary knows that it is the launcher.
const ProgramName = "roost-rsh"

// The variables that lead the launcher to its agent. Neither is a secret.
const (
	SocketVariable = "ROOST_LAUNCHER_SOCKET"
	RunVariable    = "ROOST_LAUNCHER_RUN"
)

// MaxRequest is more than a request needs for a command line and an environment that Linux would start.
const MaxRequest = 8 << 20

// Greeting is the first message on a connection to the agent. The answer is a
// [Result], and steps follow unless that has an error.
type Greeting struct {
	Run hostapi.RunID `json:"run"`
	// Target is a name from the host file, or that of one of the gang's hosts.
	Target string `json:"target"`
}

// Step is one thing to do about a command. One field beside ID is set. Agents of
// different releases exchange steps, so fields are only ever added.
type Step struct {
	// ID is random, and the same in all of a command's steps.
	ID    string   `json:"id"`
	Start *Command `json:"start,omitempty"`
	Input *Input   `json:"input,omitempty"`
	// Output asks for the next of what the command prints. It counts from 1.
	Output int `json:"output,omitempty"`
	// Close hangs up on the command.
	Close bool `json:"close,omitempty"`
}

// Command is what to start. Its texts are bytes, since JSON would alter what is not UTF-8.
type Command struct {
	// Line is for /bin/sh.
	Line []byte `json:"line"`
	// Env leaves the launcher as its whole environment, and the agent as what the
	// job has changed in it: NAME=value, or a bare NAME for one that it removed.
	Env    [][]byte `json:"env,omitempty"`
	Origin Origin   `json:"origin"`
}

// Input is the next of a command's input. Without data it is the end.
type Input struct {
	// Number counts from 1.
	Number int    `json:"number"`
	Data   []byte `json:"data,omitempty"`
}

// Result answers a step.
type Result struct {
	Error  string `json:"error,omitempty"`
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	// Exit comes with the last of the output.
	Exit *events.Exit `json:"exit,omitempty"`
}

// Failure is the result that tells the launcher of an error, if there is one.
func Failure(err error) Result {
	if err == nil {
		return Result{}
	}
	return Result{Error: err.Error()}
}
