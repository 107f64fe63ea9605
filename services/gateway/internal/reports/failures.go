package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// mostHosts is how many of a cause's hosts are named.
	mostHosts = 5
	// mostCauses bounds the answer for a workflow, whose every node may be one.
	mostCauses = 1000
)

// cause is how a job ended, or why it is held. Each node of a workflow has its own.
type cause struct {
	events.Exit
	hold events.HoldCode
	node string
}

// failures groups jobs by cause and host.
type failures struct {
	byCause map[cause]map[events.HostName]*api.Failure
	// ran counts the jobs whose last attempt was on each host.
	ran map[events.HostName]int
}

func (f *failures) add(r *projection.Record) {
	var host events.HostName
	past := r.History()
	if len(past.Nodes) > 0 {
		host = past.Nodes[0].Host
		f.ran[host] += r.Count
	}
	why := cause{node: r.Origin.Node}
	var reason string
	switch {
	case r.State == events.Completed && !r.Succeeded():
		why.Exit = *past.Exit
	case r.State == events.Held && r.Hold.Code != events.HoldByUser && r.Hold.Code != events.HoldSubmitted:
		// A job that crashed before it wrote a listed output has an exit too.
		why.Exit, why.hold, reason = *cmp.Or(past.Exit, new(events.Exit)), r.Hold.Code, fmt.Sprintf("%.500s", r.Hold.Reason)
	default:
		return
	}
	if f.byCause[why] == nil {
		f.byCause[why] = map[events.HostName]*api.Failure{}
	}
	if f.byCause[why][host] == nil {
		f.byCause[why][host] = &api.Failure{
			ExitCode: why.Code, ExitSignal: why.Signal, HoldCode: why.hold, HoldReason: reason, Host: host, First: r.ID, Node: why.node,
		}
	}
	f.byCause[why][host].Jobs += r.Count
}

func (f *failures) list() []api.Failure {
	type group struct {
		hosts []api.Failure
		jobs  int
	}
	var groups []group
	for _, hosts := range f.byCause {
		var g group
		for _, failure := range slices.SortedFunc(maps.Values(hosts), func(a, b *api.Failure) int {
			return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), a.First.Compare(b.First))
		}) {
			failure.HostJobs = f.ran[failure.Host]
			g.hosts, g.jobs = append(g.hosts, *failure), g.jobs+failure.Jobs
		}
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(b.jobs, a.jobs), a.hosts[0].First.Compare(b.hosts[0].First))
	})
	all := []api.Failure{}
	for _, g := range groups[:min(len(groups), mostCauses)] {
		all = append(all, withRestAsOne(g.hosts)...)
	}
	return all
}

func withRestAsOne(hosts []api.Failure) []api.Failure {
	if len(hosts) <= mostHosts+1 {
		return hosts
	}
	rest := &hosts[mostHosts]
	rest.Host, rest.OtherHosts = "", len(hosts)-mostHosts
	for _, other := range hosts[mostHosts+1:] {
		rest.Jobs, rest.HostJobs = rest.Jobs+other.Jobs, rest.HostJobs+other.HostJobs
	}
	return hosts[:mostHosts+1]
}
