// Package dagpicture is how a workflow tells the pool what the dashboard needs to
// draw it. The pool knows only the nodes that have jobs, so the workflow's own job
// has two attributes: the graph, and a verdict on each node, which its scripts may decide.
package dagpicture

import (
	"encoding/json"
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// The attributes.
const (
	GraphAttribute    = "DAGGraph"
	VerdictsAttribute = "DAGNodeVerdicts"
)

const (
	// MostNodes is the size of the largest graph that is drawn.
	MostNodes = 1000
	// mostBytes is within the limit of an expression.
	mostBytes = 60 << 10
)

// Graph is a workflow's nodes and dependencies.
type Graph struct {
	Nodes []string `json:"nodes"`
	Links []Link   `json:"links,omitempty"`
	// Final says that the last node is the FINAL one.
	Final bool `json:"final,omitempty"`
}

// Link makes each child wait for every parent. It has their places among the nodes.
type Link struct {
	Parents  []int `json:"from"`
	Children []int `json:"to"`
}

// Verdict is one node's letter in [VerdictsAttribute].
type Verdict byte

// The verdicts.
const (
	// AsItsJobs is for a node whose last jobs tell its state, or that has had none and is not decided.
	AsItsJobs Verdict = '.'
	Done      Verdict = 'D'
	Failed    Verdict = 'F'
	// Undecided is for one that the end of its jobs does not decide, as it has a POST script or is tried again.
	Undecided Verdict = 'U'
)

// Attribute returns the value of [GraphAttribute], or "" for a graph that is too large.
func (g *Graph) Attribute() events.Expression {
	text, _ := json.Marshal(g) // It has only strings and numbers.
	if quoted := classad.Quote(string(text)); len(g.Nodes) <= MostNodes && len(quoted) <= mostBytes {
		return events.Expression(quoted)
	}
	return ""
}

// Read returns a job's graph and a verdict for each node. Its owner can edit the attributes, so it is false for any that are not sound.
func Read(attributes map[string]events.Expression) (g Graph, verdicts []Verdict, ok bool) {
	if json.Unmarshal([]byte(textOf(attributes[GraphAttribute])), &g) != nil || len(g.Nodes) > MostNodes {
		return Graph{}, nil, false
	}
	for _, l := range g.Links {
		if len(l.Parents) == 0 || len(l.Children) == 0 || slices.ContainsFunc(slices.Concat(l.Parents, l.Children), func(n int) bool { return n < 0 || n >= len(g.Nodes) }) {
			return Graph{}, nil, false
		}
	}
	if verdicts = []Verdict(textOf(attributes[VerdictsAttribute])); len(verdicts) != len(g.Nodes) {
		verdicts = slices.Repeat([]Verdict{AsItsJobs}, len(g.Nodes))
	}
	return g, verdicts, true
}

func textOf(attribute events.Expression) string {
	expr, err := classad.Parse(string(attribute))
	if err != nil {
		return ""
	}
	value, _ := expr.Constant()
	text, _ := value.Text()
	return text
}

// IsProgress reports whether an edit is a workflow's own news of its nodes, which is no part of the job's story.
func IsProgress(edit *events.JobEdit) bool {
	return edit.Attributes["DAG_NodesDone"] != ""
}
