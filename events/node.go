package events

import "strconv"

// NodeAttribute has a job's name in its workflow.
const NodeAttribute = "DAGNodeName"

// WorkflowNode is a job's place in a workflow.
type WorkflowNode struct {
	Node     string    `json:"dag_node,omitempty" doc:"Its name in a workflow."`
	Workflow ClusterID `json:"workflow,omitempty" doc:"The cluster of the workflow that submitted it."`
}

// AsNode reads the marks that a workflow gives its jobs. It is zero for any other job.
func (s *JobSpec) AsNode() (n WorkflowNode) {
	if text := s.Attributes[NodeAttribute]; text != "" {
		n.Node, _ = strconv.Unquote(string(text)) // What is no string is no name.
	}
	if text := s.Attributes[WorkflowAttribute]; text != "" {
		if target, err := ParseTarget(string(text)); err == nil && target.Whole {
			n.Workflow = target.Cluster
		}
	}
	return n
}

func (e *JobSubmitted) nodeClause() string {
	if len(e.Spec.Jobs) == 0 {
		return ""
	}
	first := e.Spec.Jobs[0].Over(&e.Spec.Common)
	if n := first.AsNode(); n.Node != "" && n.Workflow != 0 {
		return ", as node " + n.Node + " of workflow " + n.Workflow.Target().String()
	}
	return ""
}
