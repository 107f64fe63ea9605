package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// The keys of the notes that an agent leaves with the supervisor.
const (
	sessionKey   = "session"
	attendantKey = "attendant"
)

// sessionNote lets the next agent go on with a session, so that to the pool nothing has happened.
type sessionNote struct {
	// Session is empty once the agent has begun to stop for good.
	Session events.SessionID `json:"session,omitempty"`
	// Disk and GPUs are as they were detected. The jobs have filled some of the one, and may hang the probe for the other.
	Disk          events.Kilobytes `json:"disk_kb"`
	GPUs          []string         `json:"gpus,omitempty"`
	ServerAccount string           `json:"server_account,omitempty"`
}

// inherit takes over what an earlier agent left, if anything.
func (a *agent) inherit() (err error) {
	text, socket := a.processes.Legacy(sessionKey)
	if json.Unmarshal(text, &a.note) != nil || a.note.Session == "" {
		a.giveUpLegacy()
	} else if a.resumes, a.detected.Disk = a.note.Session, a.note.Disk; len(a.note.GPUs) > len(a.detected.GPUs) {
		a.detected.GPUs = a.note.GPUs
	}
	a.note.Disk, a.note.GPUs = a.detected.Disk, a.detected.GPUs
	a.processes.SetServerAccount(a.note.ServerAccount)
	if a.launchers, socket, err = listenForLaunchers(socket); err == nil {
		a.processes.Note(sessionKey, text, socket)
	}
	return err
}

// giveUpLegacy returns once the earlier agent's jobs are dead, so that a new session may tell the pool so.
func (a *agent) giveUpLegacy() {
	if a.resumes = ""; a.processes != nil {
		a.processes.Disown()()
	}
}

// leaveNote tells the next agent whether to take this session up. The caller holds the lock.
func (s *session) leaveNote() {
	if s.note.Session = s.id; s.leaving {
		s.note.Session = ""
	}
	if s.processes != nil {
		text, _ := json.Marshal(s.note) // It has only strings and integers.
		s.processes.Note(sessionKey, text, nil)
	}
}

// resume goes on with an earlier agent's session. Its results come first, or their runs would look as if they had yet to start.
func (s *session) resume(stop, ctx context.Context, left []hostapi.Report) error {
	_, err := s.call(stop, "reports", hostapi.Reports{Session: s.id, Reports: left}, 0)
	if over := disowned(err); err != nil {
		return cmp.Or(over, err)
	}
	err = s.advertise(stop, ctx, nil)
	if status := transport.Status(err); status != http.StatusBadRequest && status != http.StatusUnprocessableEntity {
		return err
	}
	// As after a reload, the jobs that are running come first.
	s.Logger.Error("the pool refuses the host's new ad, and keeps the old", "error", err)
	sent := supervisor.Now()
	work, err := s.call(stop, "poll", hostapi.Poll{Session: s.id}, 0)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.renew(sent, work)
		s.reconcile(ctx, work)
	}
	return err
}

// takeUp fits a run that the pool lists to what the earlier agent did about it. The caller holds the lock.
func (s *session) takeUp(ctx context.Context, r *run, wanted *hostapi.Run) {
	if r.task == nil || wanted.Phase == hostapi.Offered {
		return
	}
	r.prepared = len(r.task.Gang) > 0
	if r.past = s.processes.Claim(r.id); r.past != nil {
		s.begin(ctx, r)
	} else if r.task.Spec.APIAccess {
		s.endUnstarted(r, events.Result{Outcome: events.OutcomeLost, Reason: "the host's agent restarted before it had given the job its token"})
	}
}

// attendantNote is what has been done to a job.
type attendantNote struct {
	Verdict events.Result `json:"verdict"`
	Exit    *events.Exit  `json:"exit,omitempty"`
	KillAt  time.Time     `json:"kill_at,omitzero"`
	// Suspended is since when, if it is.
	Suspended time.Time `json:"suspended,omitzero"`
	Still     bool      `json:"still,omitempty"`
}

// note comes before the signal that it tells of, so that the next agent never takes an exit on request for the job's own.
func (a *attendant) note() {
	text, _ := json.Marshal(attendantNote{a.verdict, a.exit, a.killAt, a.suspended, a.still}) // Its numbers are finite.
	a.job.Note(attendantKey, text)
}

// recall goes on from an earlier agent's note, and repeats the reports that it may not have sent.
func (a *attendant) recall(text []byte) {
	var note attendantNote
	if json.Unmarshal(text, &note) != nil {
		return
	}
	a.verdict, a.exit, a.killAt, a.suspended, a.still = note.Verdict, note.Exit, note.KillAt, note.Suspended, note.Still
	switch {
	case a.verdict.Outcome != "":
		a.kill = time.After(time.Until(a.killAt))
		if a.verdict.Reason != "" { // It was the host that stopped it.
			a.session.tell(a.run, hostapi.Report{Kind: hostapi.Evicting, Reason: a.verdict.Reason})
		}
	case a.suspended.IsZero():
		a.followPause()
	default:
		a.watch.Suspended(a.suspended)
		a.followPause()
	}
}
