package workflow

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/dagpicture"
)

// picture returns the attributes from which the dashboard draws a workflow. They are empty for one that is too large.
func (g *Graph) picture(stageOf func(*Node) stage) (graph, verdicts events.Expression) {
	if len(g.byName) > dagpicture.MostNodes {
		return "", ""
	}
	nodes, drawn := slices.Concat(g.Nodes, g.Services), dagpicture.Graph{Final: g.Final != nil}
	if drawn.Final {
		nodes = append(nodes, g.Final)
	}
	var letters []dagpicture.Verdict
	places, seen := map[*Node]int{}, map[*link]bool{}
	for i, n := range nodes {
		places[n], drawn.Nodes, letters = i, append(drawn.Nodes, n.Name), append(letters, verdictOf(n, stageOf(n)))
	}
	placesOf := func(some []*Node) (found []int) {
		for _, n := range some {
			found = append(found, places[n])
		}
		return found
	}
	for _, n := range nodes {
		for _, l := range n.out {
			if !seen[l] {
				seen[l], drawn.Links = true, append(drawn.Links, dagpicture.Link{Parents: placesOf(l.parents), Children: placesOf(l.children)})
			}
		}
	}
	if graph = drawn.Attribute(); graph == "" {
		return "", ""
	}
	return graph, quote(string(letters))
}

func verdictOf(n *Node, s stage) dagpicture.Verdict {
	switch {
	case s == stageDone:
		return dagpicture.Done
	case s == stageFailed:
		return dagpicture.Failed
	case n.post != nil || s == stageReady || s == stagePre:
		return dagpicture.Undecided
	}
	return dagpicture.AsItsJobs
}

// draw gives the workflow's job its picture, so that there is one before it runs.
func (w *Workflow) draw() {
	graph, verdicts := w.picture(func(n *Node) stage {
		if n.Done {
			return stageDone
		}
		return stageUnready
	})
	if graph != "" {
		w.Job.Attributes[dagpicture.GraphAttribute], w.Job.Attributes[dagpicture.VerdictsAttribute] = graph, verdicts
	}
}

// redraw adds the picture to an edit of the workflow's job: with the graph only if the files have changed since the submission.
func (r *runner) redraw(attributes map[string]events.Expression) {
	submitted := r.own.Attributes[dagpicture.GraphAttribute]
	if submitted == "" {
		return
	}
	graph, verdicts := r.picture(r.stageOf)
	if attributes[dagpicture.VerdictsAttribute] = verdicts; graph != submitted {
		attributes[dagpicture.GraphAttribute] = graph
	}
}
