package hostapi

import "github.com/roost-sched/roost/events"

// RostersAttribute is true in the ad of a host whose agent calls [Work.Unpack].
const RostersAttribute = "HasLargeGangs"

// Roster lists a gang's nodes once for all of its tasks in an answer.
type Roster []Span

// Span is nodes that follow each other, and differ only in their runs, which count up from the first's.
// It has only CPUs where it stands for the far nodes of a gang of very many hosts.
type Span struct {
	Node
	Count int `json:"count"`
}

// With returns the roster with one more node.
func (r Roster) With(node Node) Roster {
	if len(r) > 0 {
		if last := &r[len(r)-1]; last.nth(last.Count) == node {
			last.Count++
			return r
		}
	}
	return append(r, Span{node, 1})
}

func (s *Span) nth(n int) Node {
	node := s.Node
	if node.Run != 0 {
		node.Run += RunID(n)
	}
	return node
}

// Nodes lists them one by one.
func (r Roster) Nodes() (nodes []Node) {
	for i := range r {
		for n := 0; n < r[i].Count && len(nodes) < events.MaxNodes; n++ {
			nodes = append(nodes, r[i].nth(n))
		}
	}
	return nodes
}

// Unpack gives each task that names a roster its Gang. The tasks of one gang share it.
func (w *Work) Unpack() {
	gangs := make([][]Node, len(w.Rosters))
	for i, roster := range w.Rosters {
		gangs[i] = roster.Nodes()
	}
	for _, run := range w.Runs {
		if t := run.Task; t != nil && t.Roster > 0 && t.Roster <= len(gangs) {
			t.Gang = gangs[t.Roster-1]
		}
	}
}
