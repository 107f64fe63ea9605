package hostapi

import "github.com/roost-sched/roost/events"

// Checkpoint names one whose files, and their manifest, the host has stored:
//
//	POST /v1/hosts/{name}/runs/{run}/checkpoint  Checkpoint → {}, once it is durable
//
// It is safe to repeat. 404 says that the store lacks one of the files.
type Checkpoint struct {
	// Number is above that of each earlier one of the job: see [Task.Checkpoints].
	Number int           `json:"number"`
	Saved  events.Digest `json:"saved"`
}
