package events

import "cmp"

// LogDestination is the job event logs that one user names on one machine. One
// agent at a time writes them, in the order of the events.
type LogDestination struct {
	Owner            UserName `json:"owner"`
	SubmitHost       string   `json:"submit_host,omitempty"`
	FilesystemDomain string   `json:"filesystem_domain,omitempty"`
	// Cluster is set for the entries of one whose log has stalled. They are written apart from the others.
	Cluster ClusterID `json:"cluster,omitempty"`
}

// Whole returns the destination without a cluster.
func (d LogDestination) Whole() LogDestination {
	d.Cluster = 0
	return d
}

// LogPosition is a place among a destination's entries: after the first Skip of
// those that the event Seq gives, which may be a million.
type LogPosition struct {
	Seq  Seq `json:"seq"`
	Skip int `json:"skip,omitempty"`
}

// Compare orders positions.
func (p LogPosition) Compare(other LogPosition) int {
	return cmp.Or(cmp.Compare(p.Seq, other.Seq), cmp.Compare(p.Skip, other.Skip))
}

// JobLogWritten says that a destination's entries before Next need no more writing.
type JobLogWritten struct {
	LogDestination
	Next LogPosition `json:"next"`
}

// Type implements [Data].
func (*JobLogWritten) Type() Type { return TypeJobLogWritten }

func (e *JobLogWritten) sentence() string { return "wrote job event logs of " + string(e.Owner) }

// JobLogFailed says that entries are missing from jobs' event logs.
type JobLogFailed struct {
	JobRange
	Reason string `json:"reason"`
}

// Type implements [Data].
func (*JobLogFailed) Type() Type { return TypeJobLogFailed }

func (e *JobLogFailed) sentence() string { return e.Reason }

// JobLogStalled says that a log of the destination's cluster cannot be written
// for now. The cluster's entries from Next on stay owed by themselves.
type JobLogStalled struct {
	LogDestination
	Next   LogPosition `json:"next"`
	Reason string      `json:"reason"`
}

// Type implements [Data].
func (*JobLogStalled) Type() Type { return TypeJobLogStalled }

func (e *JobLogStalled) sentence() string {
	return because("the job event log of cluster "+e.Cluster.Target().String()+" has stalled", e.Reason)
}
