package overview

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/dagpicture"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Workflow is a workflow's graph, with the state of each node.
type Workflow struct {
	Nodes []Node            `json:"nodes" doc:"Empty for a workflow that is too large to draw."`
	Links []dagpicture.Link `json:"links"`

	named    map[string]*Node
	verdicts []dagpicture.Verdict
	ended    bool
}

// Node is one of a workflow's.
type Node struct {
	Name    string           `json:"name"`
	State   NodeState        `json:"state"`
	Final   bool             `json:"final,omitempty"`
	Cluster events.ClusterID `json:"cluster,omitempty" doc:"That of its last try."`
	Jobs    int              `json:"jobs,omitempty"`
	Tries   int              `json:"tries,omitempty"`
}

// NodeState is how far a node has come.
type NodeState string

// The states of a node.
const (
	NodeWaiting NodeState = "waiting"
	// NodeSkipped comes after a node that failed, or had not run when the workflow ended.
	NodeSkipped NodeState = "not run"
	NodeDone    NodeState = "done"
	NodeFailed  NodeState = "failed"
	NodeIdle    NodeState = "idle"
	NodeRunning NodeState = "running"
	NodeHeld    NodeState = "held"
	// NodeUndecided waits for its POST script or a retry.
	NodeUndecided NodeState = "undecided"
)

// NewWorkflow reads the graph of a workflow's own job. [Workflow.Add] and [Workflow.Settle] give the nodes their states.
func NewWorkflow(own *projection.Record) *Workflow {
	graph, verdicts, _ := dagpicture.Read(own.Spec.Get().Attributes)
	w := &Workflow{
		Nodes: make([]Node, len(graph.Nodes)), Links: append([]dagpicture.Link{}, graph.Links...),
		named: map[string]*Node{}, verdicts: verdicts, ended: own.State.Finished(),
	}
	for i, name := range graph.Nodes {
		w.Nodes[i], w.named[name] = Node{Name: name, State: NodeWaiting, Final: graph.Final && i == len(graph.Nodes)-1}, &w.Nodes[i]
	}
	return w
}

// Add takes some of the workflow's jobs. They come in order of id.
func (w *Workflow) Add(r *projection.Record) {
	n := w.named[r.Origin.Node]
	if n == nil {
		return
	}
	if n.Cluster != r.ID.Cluster {
		n.Cluster, n.Jobs, n.Tries, n.State = r.ID.Cluster, r.Origin.Total, n.Tries+1, NodeDone
	}
	state := NodeFailed
	switch {
	case r.Succeeded():
		state = NodeDone
	case r.State == events.Idle:
		state = NodeIdle
	case r.State == events.Held:
		state = NodeHeld
	case !r.State.Finished():
		state = NodeRunning
	}
	// A node shows what most needs telling of its jobs.
	if order := []NodeState{NodeDone, NodeFailed, NodeIdle, NodeRunning, NodeHeld}; slices.Index(order, state) > slices.Index(order, n.State) {
		n.State = state
	}
}

// Settle applies the workflow's own verdicts, and marks the nodes that will not run.
func (w *Workflow) Settle() {
	for i := range w.Nodes {
		switch n := &w.Nodes[i]; {
		case w.verdicts[i] == dagpicture.Done:
			n.State = NodeDone
		case w.verdicts[i] == dagpicture.Failed:
			n.State = NodeFailed
		case w.verdicts[i] == dagpicture.Undecided && !w.ended && (n.State == NodeDone || n.State == NodeFailed):
			n.State = NodeUndecided
		case n.State == NodeWaiting && w.ended && !n.Final:
			n.State = NodeSkipped
		}
	}
	dooms := func(parent int) bool {
		return w.Nodes[parent].State == NodeFailed || w.Nodes[parent].State == NodeSkipped
	}
	for spreading := true; spreading; {
		spreading = false
		for _, l := range w.Links {
			if !slices.ContainsFunc(l.Parents, dooms) {
				continue
			}
			for _, child := range l.Children {
				if w.Nodes[child].State == NodeWaiting {
					w.Nodes[child].State, spreading = NodeSkipped, true
				}
			}
		}
	}
}
