package api

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// StoredFiles answers GET /v1/files.
type StoredFiles struct {
	Owners []FileUsage  `json:"owners" doc:"For an admin, every owner who has files."`
	Items  []StoredFile `json:"items" doc:"The owner's 1,000 largest files, largest first."`
}

// FileUsage is what the pool stores for one owner.
type FileUsage struct {
	Owner events.UserName `json:"owner"`
	Files int             `json:"files"`
	Bytes int64           `json:"bytes" doc:"A file counts as at least 1 KiB."`
	Quota int64           `json:"quota_bytes"`
}

// StoredFile is one content in the pool's store.
type StoredFile struct {
	Digest   events.Digest `json:"sha256"`
	Size     int64         `json:"size"`
	StoredAt time.Time     `json:"stored_at" doc:"When it was last sent or asked about."`
	OnlyCopy bool          `json:"only_copy,omitempty" doc:"It is a result that stays until it is deleted."`
	Job      events.JobID  `json:"job,omitzero" doc:"A job that left it."`
	Name     FileName      `json:"name,omitempty" doc:"What it is to that job, percent-encoded."`
}

// DeletedFiles answers DELETE /v1/files.
type DeletedFiles struct {
	Files  int   `json:"files"`
	Bytes  int64 `json:"bytes"`
	InUse  int   `json:"in_use,omitempty" doc:"Files that stay, since a job in the queue needs them or they are among undelivered outputs."`
	Shared int   `json:"shared,omitempty" doc:"Files of the job that stay, since another job left them too."`
}

// Release is the optional body of a release.
type Release struct {
	Reason string        `json:"reason,omitempty"`
	Inputs events.Digest `json:"inputs,omitempty" doc:"The manifest of input files that were uploaded anew."`
}
