package hostapi

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// An agent whose [Work] has JobLogs writes job event logs:
//
//	POST /v1/hosts/{name}/joblogs  JobLogReceipts → JobLogBatches
//
// It calls again, with a receipt for each batch, until it gets none. It gets only
// the entries that it is to write, and gets them again until their receipt is stored.

// JobLogBatches has the next entries of each destination that the host writes.
type JobLogBatches struct {
	Batches []JobLogBatch `json:"batches,omitempty"`
}

// JobLogBatch is a destination's entries from one position up to the next.
type JobLogBatch struct {
	events.LogDestination
	From    events.LogPosition `json:"from"`
	Next    events.LogPosition `json:"next"`
	Entries []api.JobLogEntry  `json:"entries"`
}

// JobLogReceipts answers batches.
type JobLogReceipts struct {
	Receipts []JobLogReceipt `json:"receipts,omitempty"`
	// Busy are the destinations whose last batch is still being written.
	Busy []events.LogDestination `json:"busy,omitempty"`
	// TakesStalled asks for the batches of clusters whose logs have stalled too.
	TakesStalled bool `json:"takes_stalled,omitempty"`
	// Ahead asks for later entries than the first that are owed, which a file refuses for now.
	Ahead []JobLogPlace `json:"ahead,omitempty"`
}

// JobLogPlace is a position among a destination's entries.
type JobLogPlace struct {
	events.LogDestination
	From events.LogPosition `json:"from"`
}

// JobLogReceipt says that a batch's entries are on disk, but for the failures and the stalls.
// One without Next only tells of failures, whose entries stay owed.
type JobLogReceipt struct {
	events.LogDestination
	Next     events.LogPosition    `json:"next"`
	Failures []events.JobLogFailed `json:"failures,omitempty"`
	Stalls   []JobLogStall         `json:"stalls,omitempty"`
}

// JobLogStall names a cluster that has entries for a file which does not answer, or has failed.
type JobLogStall struct {
	Cluster events.ClusterID `json:"cluster"`
	Reason  string           `json:"reason"`
	// Failed says that the write ended in an error, which is among the receipt's failures.
	Failed bool `json:"failed,omitempty"`
}
