// Package workflow reads and runs DAGMan's workflow files.
//
// [Read] gives a whole [Graph], or an error with file and line. [Submit] queues
// the workflow's own job, a local one that calls [Run]. That submits each node
// when it is ready, and reads the node's submit file only then.
//
// A run may be killed at any moment and started again. The pool's log says what
// became of the nodes' jobs, and a state file what the scripts returned, so no
// job is submitted twice and only a script that was cut short runs again.
package workflow

import (
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// Graph is a workflow, with its splices in place. It has no cycle.
type Graph struct {
	// Nodes are in the order of the files. Final and Services are not among them.
	Nodes, Services []*Node
	Final           *Node
	// MaxJobs limits the nodes of a category that have jobs in the queue.
	MaxJobs map[string]int
	// Attributes and Environment are for the workflow's own job.
	Attributes  map[string]events.Expression
	Environment map[string]string
	Warnings    []string

	byName map[string]*Node
	// getenv has what each ENV GET line names.
	getenv []string

	// configLine is the place that names configFile, unless the command line does.
	configFile, configLine string
	settings               settings
	statusFile             *statusFile
	dotFile                *dotFile
	stateLog               string
}

// counted returns the nodes that make up the workflow's progress: all but the services.
func (g *Graph) counted() []*Node {
	if g.Final == nil {
		return g.Nodes
	}
	return append(slices.Clip(g.Nodes), g.Final)
}

func (g *Graph) nodeCount() int { return len(g.byName) - len(g.Services) }

// Node is a cluster of jobs, with the scripts around it.
type Node struct {
	Name string
	// File is the submit file, or with Subdag a workflow. It starts at Dir.
	File string
	// Dir starts at the directory from which the workflow was submitted.
	Dir                         string
	Subdag, Service, Noop, Done bool
	Retries, Priority           int
	Category                    string

	pos macro.Pos
	// inline, if set, takes the place of File.
	inline    *description
	variables []variable
	pre, post *script
	// The exit values of UNLESS-EXIT and PRE_SKIP.
	unlessExit, preSkip *int
	abort               *abortRule
	in, out             []*link
}

// variable is a line of a submit file, from VARS.
type variable struct {
	line  string
	where placement
}

// placement says whether a variable comes before the submit file or after it. Zero leaves that to the settings.
type placement int8

const (
	prepended placement = iota + 1
	appended
)

// link is one PARENT line: each of its children waits for all of its parents.
// A line thus costs their sum, not their product.
type link struct {
	pos               macro.Pos
	parents, children []*Node
}

// description is a submit description within a workflow's file. It starts on the line after pos.
type description struct {
	pos    macro.Pos
	text   string
	queues bool
}

type script struct {
	words []string
	// With a pause, the exit value deferOn makes the script run again after it.
	deferOn int
	pause   *time.Duration
	// debugFile gets the streams that debugStreams names: STDOUT, STDERR or ALL.
	debugFile, debugStreams string
}

type abortRule struct{ on, exit int }

// Parents names up to most of the nodes that n waits for.
func (n *Node) Parents(most int) (names []string, all bool) {
	for _, l := range n.in {
		for _, parent := range l.parents {
			if slices.Contains(names, parent.Name) {
				continue
			}
			if len(names) == most {
				return names, false
			}
			names = append(names, parent.Name)
		}
	}
	return names, true
}

// countdown tells which nodes are free to start, as others end.
type countdown struct {
	links map[*link]int
	nodes map[*Node]int
}

func newCountdown() countdown { return countdown{map[*link]int{}, map[*Node]int{}} }

// end returns the nodes for which n was the last parent.
func (c countdown) end(n *Node) (free []*Node) {
	for _, l := range n.out {
		if c.links[l]++; c.links[l] < len(l.parents) {
			continue
		}
		for _, child := range l.children {
			if c.nodes[child]++; c.free(child) {
				free = append(free, child)
			}
		}
	}
	return free
}

func (c countdown) free(n *Node) bool { return c.nodes[n] == len(n.in) }

func (g *Graph) refuseCycles() error {
	c := newCountdown()
	free := slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return !c.free(n) })
	for i := 0; i < len(free); i++ {
		free = append(free, c.end(free[i])...)
	}
	stuck := slices.IndexFunc(g.Nodes, func(n *Node) bool { return !c.free(n) })
	if stuck < 0 {
		return nil
	}
	// A node that is stuck has a parent that is, so going up must come round.
	var names []string
	var links []*link
	seen := map[*Node]int{}
	for n := g.Nodes[stuck]; ; {
		if first, again := seen[n]; again {
			return cycleError(append(names[first:], n.Name), links[first:])
		}
		seen[n] = len(names)
		l := n.in[slices.IndexFunc(n.in, func(l *link) bool { return c.links[l] < len(l.parents) })]
		names, links = append(names, n.Name), append(links, l)
		n = l.parents[slices.IndexFunc(l.parents, func(parent *Node) bool { return !c.free(parent) })]
	}
}

// cycleError blames the last of the cycle's lines. The names run from child to parent.
func cycleError(names []string, links []*link) error {
	const shown = 5
	slices.Reverse(names)
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"…"}, names[len(names)-shown:])
	}
	last := slices.MaxFunc(links, func(a, b *link) int { return a.pos.Line - b.pos.Line })
	return last.pos.Errorf("this line makes a cycle, whose nodes could never start: %s", strings.Join(names, " → "))
}
