package projection

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// LogDebt says that a destination has entries still to be written. The entries
// themselves are not kept: applying the events again gives them.
type LogDebt struct {
	events.LogDestination
	Next events.LogPosition `json:"next"`
	// Last is the last event that gave an entry.
	Last events.Seq `json:"last"`
	// Writer is empty while no host can reach the files.
	Writer events.HostName `json:"writer,omitempty"`
	// Stall is why the debt of a cluster stands apart.
	Stall string `json:"stall,omitempty"`
}

// LogNote stands for one entry in the event log of each of some like jobs.
type LogNote struct {
	events.JobRange
	Seq events.Seq

	time    time.Time
	code    api.JobLogCode
	ordinal int
	spec    *Spec
	detail  *api.JobLogDetail
}

// Entries returns the entries of at most limit jobs, after the first skip.
func (n *LogNote) Entries(skip, limit int) []api.JobLogEntry {
	spec := n.spec.Get()
	paths := events.JobSpec{InitialDir: spec.InitialDir, Log: spec.Log}
	entry := api.JobLogEntry{XML: spec.LogXML, Umask: spec.Umask, Job: n.Job, Code: n.code, Time: n.time.UTC(), Ordinal: n.ordinal}
	if n.detail != nil {
		entry.JobLogDetail = *n.detail
	} else {
		entry.Host = spec.SubmitHost
	}
	entries := make([]api.JobLogEntry, min(n.Count-skip, limit))
	for i := range entries {
		entry.Job.Proc = n.Job.Proc + skip + i
		own := expandIDs(&paths, entry.Job, "0")
		if entry.Path = own.Log; !path.IsAbs(own.Log) && own.InitialDir != "" {
			entry.Path = own.InitialDir + "/" + own.Log
		}
		entries[i] = entry
	}
	return entries
}

// LogDestination returns where the record's event log goes.
func (r *Record) LogDestination() events.LogDestination { return destination(r.Origin, r.Spec.Get()) }

func destination(origin *Origin, spec *events.JobSpec) events.LogDestination {
	return events.LogDestination{Owner: origin.Owner, SubmitHost: spec.SubmitHost, FilesystemDomain: spec.FilesystemDomain}
}

// LogDebt returns what is owed to a destination, or false.
func (s *State) LogDebt(to events.LogDestination) (LogDebt, bool) {
	debt, ok := s.logDebts[to]
	return debt, ok
}

// LogDebts returns the debts that pass a test, oldest first.
func (s *State) LogDebts(test func(*LogDebt) bool) []LogDebt {
	if len(s.logDebts) == 0 {
		return nil
	}
	debts := slices.DeleteFunc(slices.Collect(maps.Values(s.logDebts)), func(d LogDebt) bool { return !test(&d) })
	slices.SortFunc(debts, func(a, b LogDebt) int {
		return cmp.Or(a.Next.Compare(b.Next), cmp.Compare(a.Owner, b.Owner),
			cmp.Compare(a.SubmitHost, b.SubmitHost), cmp.Compare(a.FilesystemDomain, b.FilesystemDomain), cmp.Compare(a.Cluster, b.Cluster))
	})
	return debts
}

// WritesLogs reports whether a host has entries to write.
func (s *State) WritesLogs(host events.HostName) bool {
	for _, debt := range s.logDebts {
		if debt.Writer == host {
			return true
		}
	}
	return false
}

// owe records a note, and that it has to be written.
func (s *State) owe(to events.LogDestination, note LogNote) {
	debt, owed := s.logDebts[to]
	if !owed {
		debt = LogDebt{LogDestination: to, Next: events.LogPosition{Seq: s.Seq}}
		s.appoint(&debt)
	}
	debt.Last = s.Seq
	s.logDebts[to] = debt
	apart := to
	if apart.Cluster = note.Job.Cluster; s.logDebts[apart].Last > 0 {
		stalled := s.logDebts[apart]
		stalled.Last = s.Seq
		s.logDebts[apart] = stalled
	}
	if s.Effects == nil {
		return
	}
	if s.Effects.LogNotes == nil {
		s.Effects.LogNotes = map[events.LogDestination][]LogNote{}
	}
	note.Seq, note.time = s.Seq, s.Time
	s.Effects.LogNotes[to] = append(s.Effects.LogNotes[to], note)
}

// appoint chooses a debt's writer: a host in its domain that is present, on the
// submit machine if can be, and else the one that it has. An absent host is
// better than none, since an agent that has left still writes its last entries.
func (s *State) appoint(debt *LogDebt) {
	var best *Host
	bestMerit := -1
	for _, h := range s.hosts {
		merit := 2*h.meritFor(debt.LogDestination) + when(h.Name == debt.Writer, 1)
		if merit > bestMerit {
			best, bestMerit = h, merit
		}
	}
	if best == nil {
		debt.Writer = ""
	} else if best.Name != debt.Writer {
		debt.Writer = best.Name
		s.wake(best)
	}
}

// reappoint follows a change of hosts, which also bears on who writes owed outputs.
func (s *State) reappoint() {
	if len(s.outputDebts.bySide) > 0 {
		s.debtsChanged()
	}
	for _, debt := range s.LogDebts(func(*LogDebt) bool { return true }) {
		s.appoint(&debt)
		s.logDebts[debt.LogDestination] = debt
	}
}

func (s *State) logStalled(e *events.JobLogStalled) {
	whole := s.logDebts[e.Whole()]
	s.logDebts[e.LogDestination] = LogDebt{LogDestination: e.LogDestination, Next: e.Next, Last: whole.Last, Writer: whole.Writer, Stall: e.Reason}
}

// LogStall returns why the record's event log is behind, or "".
func (s *State) LogStall(r *Record) string {
	if !r.Origin.Logged || len(s.logDebts) == 0 {
		return ""
	}
	to := r.LogDestination()
	to.Cluster = r.ID.Cluster
	return s.logDebts[to].Stall
}

func (s *State) logWritten(e *events.JobLogWritten) {
	debt := s.logDebts[e.LogDestination]
	if debt.Next = e.Next; e.Next.Seq > debt.Last {
		delete(s.logDebts, e.LogDestination)
	} else {
		s.logDebts[e.LogDestination] = debt
	}
}
