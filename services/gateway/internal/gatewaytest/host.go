package gatewaytest

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Host speaks the agents' protocol, and starts no process.
type Host struct {
	*Client
	name string
	Work hostapi.Work
	// Tasks has each run's task, which is sent once.
	Tasks map[hostapi.RunID]*hostapi.Task
	// JobToken is the token that it gives to the jobs that it accepts.
	JobToken string
}

// FourCPUs is the ad of a small host.
const FourCPUs = `{"slots":[{"cpus":4,"memory_mb":4096,"partitionable":true}]}`

// Join adds a host to the pool.
func (p *Pool) Join(name, ad string) *Host {
	p.TB.Helper()
	h := &Host{Client: p.As(name, events.RoleAgent), name: name, Tasks: map[hostapi.RunID]*hostapi.Task{}}
	h.Call("join", `{"agent":"a","session":"s","ad":`+ad+`}`)
	return h
}

// Call posts to one of the host's routes, and takes in the work that comes back.
func (h *Host) Call(verb, body string) {
	h.TB.Helper()
	h.Work = Fetch[hostapi.Work](h.Client, "POST /v1/hosts/"+h.name+"/"+verb, body)
	for _, run := range h.Work.Runs {
		if run.Task != nil {
			h.Tasks[run.ID] = run.Task
		}
	}
}

// PollBody asks for the next change of work.
func (h *Host) PollBody() string {
	return fmt.Sprintf(`{"session":"s","after":%d,"wait_s":3600}`, h.Work.Seq)
}

// Report sends reports.
func (h *Host) Report(reports ...hostapi.Report) {
	h.TB.Helper()
	h.Call("reports", string(Must(json.Marshal(hostapi.Reports{Session: "s", After: h.Work.Seq, Reports: reports}))))
}

// Runs returns those in one phase.
func (h *Host) Runs(phase hostapi.Phase) []hostapi.Run {
	return slices.DeleteFunc(slices.Clone(h.Work.Runs), func(run hostapi.Run) bool { return run.Phase != phase })
}

// Accept takes offers until n runs are active, and returns them.
func (h *Host) Accept(n int) []hostapi.Run {
	h.TB.Helper()
	for len(h.Runs(hostapi.Active)) < n {
		var reports []hostapi.Report
		for _, run := range h.Runs(hostapi.Offered) {
			report := hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Accepted}
			if h.JobToken != "" {
				report.TokenHash = events.DigestOf([]byte(h.JobToken))
			}
			reports = append(reports, report)
		}
		if len(reports) > 0 {
			h.Report(reports...)
		} else {
			h.Call("poll", h.PollBody())
		}
	}
	return h.Runs(hostapi.Active)
}

// Exit ends runs with a code.
func (h *Host) Exit(code int, runs ...hostapi.Run) {
	h.TB.Helper()
	var reports []hostapi.Report
	for _, run := range runs {
		result := &events.Result{Outcome: events.OutcomeExited, Exit: &events.Exit{Code: code}}
		reports = append(reports, hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Ended, Result: result})
	}
	h.Report(reports...)
}

// Finish runs n jobs to their end.
func (h *Host) Finish(n, code int) {
	h.TB.Helper()
	for n > 0 {
		runs := h.Accept(1)
		runs = runs[:min(n, len(runs))]
		h.Exit(code, runs...)
		n -= len(runs)
	}
}
