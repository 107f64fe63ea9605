package hosts

import (
	"sync"

	"github.com/roost-sched/roost/events"
)

// reporting keeps a poll waiting through the changes that the answers to its
// host's reports carry. A busy host would otherwise be sent every task twice.
//
// If such an answer is lost, the agent repeats the report, and the poll brings
// the same work when its time is up.
type reporting struct {
	mu sync.Mutex
	// hosts has those with a poll or a report under way.
	hosts map[events.HostName]underWay
}

type underWay struct {
	polls, reports int
	// told is the event as of which the last report was answered.
	told events.Seq
}

func (r *reporting) change(name events.HostName, polls, reports int, told events.Seq) {
	r.mu.Lock()
	defer r.mu.Unlock()
	was := r.hosts[name]
	now := underWay{was.polls + polls, was.reports + reports, max(was.told, told)}
	switch {
	case now.polls+now.reports == 0:
		delete(r.hosts, name)
	case r.hosts == nil:
		r.hosts = map[events.HostName]underWay{name: now}
	default:
		r.hosts[name] = now
	}
}

// poll notes one until done is called.
func (r *reporting) poll(name events.HostName) (done func()) {
	r.change(name, 1, 0, 0)
	return func() { r.change(name, -1, 0, 0) }
}

// report notes one until done is called, with the answer's event or with 0 for a refusal.
func (r *reporting) report(name events.HostName) (done func(told events.Seq)) {
	r.change(name, 0, 1, 0)
	return func(told events.Seq) { r.change(name, 0, -1, told) }
}

// covers reports whether the answer to a report has told a host of an event, or may yet.
func (r *reporting) covers(name events.HostName, seq events.Seq) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	host := r.hosts[name]
	return host.reports > 0 || seq <= host.told
}
