// Package driver starts and stops a job's processes. The steps of package
// execute decide what runs, as whom and with which files. A driver decides how:
// as a plain process of the host, or inside something that confines it.
//
// Every driver works through the supervisor, which alone owns the processes and their lease.
package driver

import (
	"context"
	"os"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// Driver is one way to run jobs. One that not every host has needs a row in package feature.
type Driver interface {
	// Takes reports whether a job is this driver's to run.
	Takes(spec *events.JobSpec) bool
	// Start starts the job's own process.
	Start(ctx context.Context, launch *Launch) (Processes, error)
	// Resume takes up a job that this driver started for an earlier agent.
	Resume(family *supervisor.Family, scratch string) Processes
}

// Launch is what the steps have made ready.
type Launch struct {
	Spec    *events.JobSpec
	Scratch string
	supervisor.Launch
	// Files are stdin, stdout and stderr. The process gets copies.
	Files [3]*os.File
}

// Processes are those of one job. [supervisor.Family] documents the methods.
type Processes interface {
	First() *supervisor.Process
	Call(ctx context.Context, call *supervisor.Call) supervisor.Answer
	Holds(ctx context.Context, pid int) bool
	Blocked() bool
	Usage() events.Usage
	// Measured is when Usage was last measured, or 0.
	Measured() supervisor.Instant

	Stop(signal syscall.Signal)
	Drain()
	SignalAll(signal syscall.Signal)
	Kill()
	Gone() <-chan struct{}
	Fate() supervisor.Fate

	Note(key string, note []byte)
	Forget()
}
