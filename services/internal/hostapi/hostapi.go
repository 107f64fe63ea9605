// Package hostapi is the protocol between an agent and the gateway.
//
// It is level-triggered: every answer is the whole list of runs that the host
// should have, and every report is safe to repeat. Agents and servers of
// different releases talk to each other, so fields are only ever added.
//
//	POST /v1/hosts/{name}/join     Join    → Work
//	POST /v1/hosts/{name}/poll     Poll    → Work, once it is newer than After, or after Wait
//	POST /v1/hosts/{name}/reports  Reports → Work, once the reports are durable
//
// An answer to a join or a poll renews the agent's lease, from the moment that
// the request was sent. 409 to a poll or a report says that the pool knows
// another session of this host: the agent kills its jobs and joins again. 409 to
// a join says that another live agent has the name.
package hostapi

import (
	"syscall"

	"github.com/roost-sched/roost/events"
)

// Join introduces an agent, or changes its ad if the session is the known one.
type Join struct {
	Agent   events.AgentID   `json:"agent"`
	Session events.SessionID `json:"session"`
	Ad      events.HostAd    `json:"ad"`
	// Unhealthy is the fault that keeps the host from running jobs, if it has one.
	Unhealthy string `json:"unhealthy,omitempty"`
	// Resumed says that a new agent goes on with the session, which the log should show.
	Resumed bool `json:"resumed,omitempty"`
	// Reports are the results that an earlier session left on disk. The other
	// runs of that session are lost.
	Reports []Report `json:"reports,omitempty"`
}

// GPUFaultAttribute is in the ad of a host whose probe for GPUs fails. It says how.
const GPUFaultAttribute = "GPUProbeError"

// SuspensionAttribute is true in the ad of a host whose agent follows [Run.Paused].
const SuspensionAttribute = "HasSuspension"

// Poll asks for news.
type Poll struct {
	Session events.SessionID `json:"session"`
	// After is the Seq of the last Work that the agent took in.
	After events.Seq     `json:"after"`
	Wait  events.Seconds `json:"wait_s"`
	// Figures go with a poll now and then: see [Work.FiguresEvery].
	Figures *Figures `json:"figures,omitempty"`
}

// Reports tells what happened on the host, in order.
type Reports struct {
	Session events.SessionID `json:"session"`
	After   events.Seq       `json:"after"`
	Reports []Report         `json:"reports,omitempty"`
	// Closing says that the agent is stopping, and that some of its jobs still save their work.
	Closing bool `json:"closing,omitempty"`
	// Leaving says that the agent is stopping and has no process left.
	Leaving bool `json:"leaving,omitempty"`
}

// RunID names one use of a claim: it is the seq of its slot.matched event.
type RunID events.Seq

// ReportKind is what happened to a run.
type ReportKind string

// The kinds of report.
const (
	// Accepted and Refused answer an offer.
	Accepted ReportKind = "accepted"
	Refused  ReportKind = "refused"
	// Exited is for a gang's node whose own process ended. The run goes on
	// until the pool stops it.
	Exited    ReportKind = "exited"
	Suspended ReportKind = "suspended"
	Resumed   ReportKind = "resumed"
	// Evicting says that the host's policy is stopping the run.
	Evicting ReportKind = "evicting"
	// Ended says that all of the run's processes are gone.
	Ended ReportKind = "ended"
	// Sent follows an Ended whose artifacts were unsent. Its Result has them, or
	// says that they are lost.
	Sent ReportKind = "sent"
)

// Report is one thing that happened to a run.
type Report struct {
	Run   RunID          `json:"run"`
	Claim events.ClaimID `json:"claim"`
	Kind  ReportKind     `json:"kind"`
	// Reason goes with Refused and Evicting.
	Reason string `json:"reason,omitempty"`
	// TokenHash goes with Accepted, for a job with APIAccess.
	TokenHash events.Digest `json:"token_hash,omitempty"`
	// Exit goes with Exited, and Result with Ended and Sent.
	Exit   *events.Exit   `json:"exit,omitempty"`
	Result *events.Result `json:"result,omitempty"`
}

// Work is all that a host should be doing. A run that is not in it is over:
// the agent kills what it has of it, and forgets it.
type Work struct {
	// Seq is the last event that the answer reflects. Answers may overtake each
	// other, so the agent drops one that is older than another.
	Seq   events.Seq     `json:"seq"`
	Lease events.Seconds `json:"lease_s"`
	Runs  []Run          `json:"runs,omitempty"`
	// Unsent are the runs that have ended, and whose files the host must still send.
	Unsent []RunID `json:"unsent,omitempty"`
	// Rosters list the gangs of the runs' tasks.
	Rosters []Roster `json:"rosters,omitempty"`
	// JobLogs says that the host has entries to write: see [JobLogBatches].
	JobLogs bool `json:"job_logs,omitempty"`
	// FiguresEvery is how often the pool wants the figures of the runs.
	FiguresEvery events.Seconds `json:"figures_every_s,omitempty"`
	// ServerAccount, in the answer to a [Join], is the account that the server runs as.
	ServerAccount string `json:"server_account,omitempty"`
}

// Phase is what the host should do about a run.
type Phase string

// The phases.
const (
	// Offered asks for Accepted or Refused. A run on a reused claim skips it.
	Offered Phase = "offered"
	// Waiting is accepted, while the rest of its gang is not.
	Waiting Phase = "waiting"
	// Active should run, once.
	Active Phase = "active"
	// Stopping asks for Ended, even if the run never began.
	Stopping Phase = "stopping"
)

// Run is one node of a job on this host.
type Run struct {
	ID    RunID          `json:"id"`
	Claim events.ClaimID `json:"claim"`
	Phase Phase          `json:"phase"`
	// Cause goes with Stopping. So does Signal, which takes the place of the job's kill signal.
	Cause  events.Cause   `json:"cause,omitempty"`
	Signal syscall.Signal `json:"signal,omitempty"`
	// Removed says that the job will not run again.
	Removed bool `json:"removed,omitempty"`
	// Paused goes with Active, and asks for Suspended. Its end asks for Resumed, unless the host's policy still suspends the run.
	Paused bool `json:"paused,omitempty"`
	// Task is there only if ID is greater than the request's After.
	Task *Task `json:"task,omitempty"`
}

// Task is what a run needs to start.
type Task struct {
	Job   events.JobID    `json:"job"`
	Owner events.UserName `json:"owner"`
	// Spec has its environment and defaults, and all its macros expanded.
	Spec events.JobSpec `json:"spec"`
	// Attempt counts from 1.
	Attempt   int              `json:"attempt"`
	Slot      int              `json:"slot"`
	SlotName  events.SlotName  `json:"slot_name"`
	Resources events.Resources `json:"resources"`
	GPUIDs    []string         `json:"gpu_ids,omitempty"`
	Devices   events.Devices   `json:"devices,omitempty"`
	Node      int              `json:"node,omitempty"`
	// Checkpoints is the number of the job's last.
	Checkpoints int `json:"checkpoints,omitempty"`
	// Travels says that the job runs on copies of its files, and AtHome that this host then sees the originals.
	Travels bool `json:"travels,omitempty"`
	AtHome  bool `json:"at_home,omitempty"`
	// Gang lists every node of a parallel job, and is empty for any other.
	Gang []Node `json:"gang,omitempty"`
	// Roster stands for Gang on the wire: it numbers one of [Work.Rosters], from 1.
	Roster int `json:"roster,omitempty"`
	// Ad has those of the job's attributes that the host's own attributes and
	// policy can read. It is empty where they read none.
	Ad map[string]events.Expression `json:"ad,omitempty"`
	// JobAd is the job's whole ClassAd, an attribute to a line, for the job itself to read.
	JobAd string `json:"job_ad,omitempty"`
}

// Node is one node of a gang.
type Node struct {
	Run  RunID           `json:"run"`
	Host events.HostName `json:"host"`
	CPUs int             `json:"cpus"`
	// Machine is the operating system's name for the host, where that is not Host.
	Machine string `json:"machine,omitempty"`
}
