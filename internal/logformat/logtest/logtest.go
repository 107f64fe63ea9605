// Package logtest makes events for tests of the log.
package logtest

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/roost-sched/roost/events"
)

// TimeOf is the time of an event from [Numbered].
func TimeOf(seq events.Seq) time.Time { return time.Unix(1_800_000_000+int64(seq), 0).UTC() }

// Numbered makes the events that follow the event after.
func Numbered(after events.Seq, data ...events.Data) []events.Event {
	evs := make([]events.Event, len(data))
	for i, d := range data {
		seq := after + events.Seq(i) + 1
		evs[i] = events.Event{Seq: seq, ID: uuid.New(), Time: TimeOf(seq), Type: d.Type(), Actor: "alice", Data: d}
	}
	return evs
}

// Note is an event of about the given size.
func Note(size int) events.Data {
	return &events.HostDrained{Host: "node07", Reason: strings.Repeat("x", size)}
}

// Submission is a submission with a secret.
func Submission(value string) *events.JobSubmitted {
	secret := &events.Secret{Salt: "salt", Common: map[string]string{"KEY": value}}
	return &events.JobSubmitted{
		JobRange: events.JobRange{Job: events.JobID{Cluster: 1}, Count: 1}, Cluster: 1, Owner: "alice",
		Spec:         events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "/bin/true"}}},
		SecretDigest: secret.Digest(), Secret: secret,
	}
}

// Life is the events of one job.
func Life() []events.Event {
	ref := events.ClaimRef{Job: events.JobID{Cluster: 1234, Proc: 56}, Claim: 789, Host: "node07"}
	usage := events.Usage{UserCPU: 0.001234, SystemCPU: 0.000567, PeakMemory: 2}
	return Numbered(0, Submission("x"),
		&events.SlotMatched{ClaimRef: ref, Slot: 1, Piece: 3, Nodes: 1, Resources: events.Resources{CPUs: 1, Memory: 128}},
		&events.SlotClaimed{ClaimRef: ref}, &events.ClaimActivated{ClaimRef: ref},
		&events.ClaimDeactivated{ClaimRef: ref, Result: events.Result{Outcome: events.OutcomeExited, Exit: new(events.Exit), Usage: usage}},
		&events.JobCompleted{Job: ref.Job, Usage: usage}, &events.ClaimReleased{ClaimRef: ref})
}
