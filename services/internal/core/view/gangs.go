package view

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// maxNamedHosts is the most hosts of a gang that all learn each other's names.
// In a larger one only node 0's does, or the answers would grow with the square of the hosts.
const maxNamedHosts = 256

// gangs looks at each gang once for one host's work, however many of its nodes are there.
type gangs struct {
	state *projection.State
	host  *projection.Host
	work  *hostapi.Work
	seen  map[*projection.Job]*gang
}

type gang struct {
	hosts []*projection.Host
	// strays remembers, by filesystem domain, whether some host is outside it.
	strays map[string]bool
	roster int
	// nodes is for an agent that takes no rosters.
	nodes []hostapi.Node
}

func (g *gangs) of(j *projection.Job) *gang {
	if known := g.seen[j]; known != nil {
		return known
	}
	found := &gang{strays: map[string]bool{}}
	for i, node := range j.Attempt.Nodes {
		if i == 0 || node.Host != j.Attempt.Nodes[i-1].Host {
			found.hosts = append(found.hosts, g.state.Host(node.Host))
		}
	}
	if g.seen == nil {
		g.seen = map[*projection.Job]*gang{}
	}
	g.seen[j] = found
	return found
}

// strays reports whether a job has several nodes, of which some do not see its files.
func (g *gangs) strays(j *projection.Job, spec *events.JobSpec) bool {
	if len(j.Attempt.Nodes) == 1 {
		return false
	}
	gang := g.of(j)
	strays, known := gang.strays[spec.FilesystemDomain]
	if !known {
		strays = slices.ContainsFunc(gang.hosts, func(h *projection.Host) bool { return !AtHome(spec, h) })
		gang.strays[spec.FilesystemDomain] = strays
	}
	return strays
}

// list tells a task its gang.
func (g *gangs) list(j *projection.Job, t *hostapi.Task) {
	gang := g.of(j)
	switch {
	case gang.roster != 0 || gang.nodes != nil:
	case g.host.Ad.Attributes[hostapi.RostersAttribute] == "true":
		g.work.Rosters = append(g.work.Rosters, g.roster(j, gang, len(gang.hosts) <= maxNamedHosts || gang.hosts[0] == g.host))
		gang.roster = len(g.work.Rosters)
	default:
		gang.nodes = g.roster(j, gang, true).Nodes()
	}
	t.Roster, t.Gang = gang.roster, gang.nodes
}

func (g *gangs) roster(j *projection.Job, gang *gang, nameAll bool) (roster hostapi.Roster) {
	machine := func(h *projection.Host) string { return cmp.Or(h.Ad.Machine, string(h.Name)) }
	var like hostapi.Node
	hosts, nodes := gang.hosts, j.Attempt.Nodes
	for i := range nodes {
		if i == 0 || nodes[i].Host != nodes[i-1].Host {
			h := hosts[0]
			if hosts, like = hosts[1:], (hostapi.Node{}); nameAll || h != nil && machine(h) == machine(g.host) {
				like.Host = nodes[i].Host
			}
			if like.Host != "" && h != nil && h.Ad.Machine != string(h.Name) {
				like.Machine = h.Ad.Machine
			}
		}
		node := like
		if c := nodes[i].Claim; c != nil && node.Host != "" {
			node.Run, node.CPUs = hostapi.RunID(c.Run), c.Resources.CPUs
		} else if c != nil {
			node.CPUs = c.Resources.CPUs
		}
		roster = roster.With(node)
	}
	return roster
}
