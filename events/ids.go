package events

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Seq is an event's place in the log. It counts from 1 without gaps.
type Seq uint64

// ClusterID names the jobs of one submission. It counts from 1.
type ClusterID int64

// ClaimID names a hold on part of a host. It counts from 1.
type ClaimID uint64

// JobID names a job. Its text form is "12.0".
type JobID struct {
	Cluster ClusterID
	Proc    int
}

// ParseJobID reads an id such as "12.0".
func ParseJobID(text string) (JobID, error) {
	target, err := ParseTarget(text)
	if err != nil || target.Whole {
		return JobID{}, fmt.Errorf("%q is not a job id such as 12.0", text)
	}
	return target.JobID(), nil
}

func (id JobID) String() string {
	return strconv.FormatInt(int64(id.Cluster), 10) + "." + strconv.Itoa(id.Proc)
}

// Compare orders ids by submission.
func (id JobID) Compare(other JobID) int {
	if id.Cluster != other.Cluster {
		return cmp.Compare(id.Cluster, other.Cluster)
	}
	return cmp.Compare(id.Proc, other.Proc)
}

// Target selects this job alone.
func (id JobID) Target() Target { return Target{Cluster: id.Cluster, Proc: id.Proc} }

// Target selects every job of the cluster.
func (id ClusterID) Target() Target { return Target{Cluster: id, Whole: true} }

// MarshalText implements [encoding.TextMarshaler].
func (id JobID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *JobID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseJobID(string(text))
	return err
}

// Target is one job ("12.0"), a range of jobs ("12.0-9") or a whole cluster ("12").
type Target struct {
	Cluster ClusterID
	Proc    int
	Whole   bool
	// More counts the jobs of a range that follow the first.
	More int
}

// ParseTarget reads a job id or a cluster id.
func ParseTarget(text string) (Target, error) {
	clusterText, procText, isJob := strings.Cut(text, ".")
	cluster, err := strconv.ParseUint(clusterText, 10, 63)
	var proc uint64
	if err == nil && isJob {
		proc, err = strconv.ParseUint(procText, 10, 31)
	}
	if err != nil || cluster == 0 {
		return Target{}, fmt.Errorf("%q is not a job id such as 12.0 or a cluster id such as 12", text)
	}
	return Target{Cluster: ClusterID(cluster), Proc: int(proc), Whole: !isJob}, nil
}

// JobID returns the job, or the first job of a range or a whole cluster.
func (t Target) JobID() JobID { return JobID{Cluster: t.Cluster, Proc: t.Proc} }

// Includes reports whether the target selects the job.
func (t Target) Includes(id JobID) bool {
	return t.Cluster == id.Cluster && (t.Whole || t.Proc <= id.Proc && id.Proc <= t.Proc+t.More)
}

func (t Target) String() string {
	if t.Whole {
		return strconv.FormatInt(int64(t.Cluster), 10)
	}
	if t.More > 0 {
		return t.JobID().String() + "-" + strconv.Itoa(t.Proc+t.More)
	}
	return t.JobID().String()
}

// MarshalText implements [encoding.TextMarshaler].
func (t Target) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Target) UnmarshalText(text []byte) (err error) {
	*t, err = ParseRange(string(text))
	return err
}

// UnmarshalJSON also takes a cluster's id as the number that the API gives for it.
func (t *Target) UnmarshalJSON(data []byte) error {
	var cluster uint64
	if json.Unmarshal(data, &cluster) == nil {
		return t.UnmarshalText(data)
	}
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return fmt.Errorf(`%s is not a job id such as "12.0" or a cluster id such as 12`, data)
	}
	return t.UnmarshalText([]byte(text))
}

// JobRange is Count consecutive jobs of one cluster, from Job on. It keeps an
// event about a million jobs small.
type JobRange struct {
	Job   JobID `json:"job"`
	Count int   `json:"count"`
}

// Jobs returns the range, which makes each event that embeds it an [AboutJobs].
func (r JobRange) Jobs() JobRange { return r }

// Overlaps reports whether the target selects any job of the range.
func (r JobRange) Overlaps(t Target) bool {
	return t.Cluster == r.Job.Cluster && (t.Whole || t.Proc+t.More >= r.Job.Proc && t.Proc < r.Job.Proc+r.Count)
}

// HostName names an execute host.
type HostName string

// SlotName names a slot, as in "slot1@node07", or a piece of a partitionable
// one, as in "slot1_2@node07".
type SlotName string

// UserName names a job's owner, or the account that fair share charges.
type UserName string

// LimitName names a concurrency limit. The pool keeps it in lower case.
type LimitName string

// Expression is ClassAd text.
type Expression string

// Digest is a SHA-256 in lower-case hex.
type Digest string
