package launcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Place is where one node of a gang runs.
type Place struct {
	Agent   events.AgentID
	Task    *hostapi.Task
	Account *account.Account
	// Scratch is its scratch directory, and Dir its working directory.
	Scratch, Dir string
	// Program is the path of the launcher.
	Program string
}

// Node is the launcher's part in one node of a gang. It is safe for concurrent use.
type Node struct {
	place   Place
	offline map[string]string
	family  driver.Processes
	command supervisor.Command

	standby chan struct{}
	standBy func()

	mu     sync.Mutex
	traces Traces
	closed bool
}

// Traces is what a node has done outside its processes, which the next agent needs to know.
type Traces struct {
	// Portal is set on node 0 of a gang that has several hosts.
	Portal Portal `json:"portal,omitzero"`
	// Launched says that a command has been started on the node.
	Launched bool   `json:"launched,omitempty"`
	Segments string `json:"segments,omitempty"`
	// Litter is what to remove at the end.
	Litter []string `json:"litter,omitempty"`
}

// NoteKey is that of the note with a node's traces, once they differ from those at its start.
const NoteKey = "node"

// Resume returns a node that an earlier agent opened.
func Resume(place Place, traces Traces) *Node {
	n := &Node{place: place, standby: make(chan struct{}), traces: traces}
	n.standBy = sync.OnceFunc(func() { close(n.standby) })
	return n
}

// Traces returns them as they are before the node's own process starts.
func (n *Node) Traces() *Traces { return &n.traces }

// Open prepares a node, before its own process starts.
func Open(place Place) (*Node, error) {
	n := Resume(place, Traces{})
	err := n.writeFile(n.hostFile(), hostFile(place.Task))
	if err == nil {
		n.offline, err = n.offlineVariables()
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	gang := place.Task.Gang
	if place.Task.Node == 0 && slices.ContainsFunc(gang, func(other hostapi.Node) bool { return other.Host != gang[0].Host }) {
		// A gang that does not start ranks in its scratch directory does not need one.
		if portal, err := foundPortal(place.Scratch); err == nil {
			n.traces.Portal, n.traces.Litter = portal, append(n.traces.Litter, portal.dir())
		}
	}
	return n, nil
}

// writeFile makes a file that the agent's umask does not hide from the job.
func (n *Node) writeFile(path string, text []byte) error {
	n.traces.Litter = append(n.traces.Litter, path)
	return errors.Join(os.WriteFile(path, text, 0o600), n.place.Account.Give(path))
}

func (n *Node) hostFile() string { return n.place.Scratch + ".hosts" }

// Furnish adds the node's variables to the environment of its own process.
func (n *Node) Furnish(env map[string]string) {
	variables := mpiVariables(n.place.Program, n.hostFile(), n.place.Account.Credential == nil && os.Geteuid() == 0)
	maps.Copy(variables, n.offline)
	maps.DeleteFunc(variables, func(name, _ string) bool {
		_, own := env[name]
		return own && !strings.HasPrefix(name, "ROOST_")
	})
	maps.Copy(env, variables)
	if n.traces.Portal.Key != "" {
		env["_CONDOR_SCRATCH_DIR"] = n.traces.Portal.path()
		if rest, ok := strings.CutPrefix(n.place.Dir+"/", n.place.Scratch+"/"); ok {
			env["PWD"] = strings.TrimSuffix(n.traces.Portal.path()+"/"+rest, "/")
		}
	}
}

// Attach tells the node how its own process was started. Steps may come from then on.
func (n *Node) Attach(family driver.Processes, command supervisor.Command) {
	n.family, n.command = family, command
}

// StandBy reports whether a target is the one that mpirun has on a node other than 0.
// That node then has nothing more of its own to do.
func (n *Node) StandBy(target string) bool {
	if target != standbyName || n.place.Task.Node == 0 {
		return false
	}
	n.standBy()
	return true
}

// Standby is closed once the node stands by.
func (n *Node) Standby() <-chan struct{} { return n.standby }

// Launched reports whether a command has been started on the node.
func (n *Node) Launched() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.traces.Launched
}

// Gang lists the nodes of the node's gang.
func (n *Node) Gang() []hostapi.Node { return n.place.Task.Gang }

// Dispatch readies a command from this node's launcher for the node that will run it.
func (n *Node) Dispatch(command *Command) {
	command.Env, command.Origin = changes(n.command.Env, command.Env), localOrigin(n.traces.Portal)
}

// Do takes a step on this node. If ctx ends first, the result is worthless and the step can be repeated.
func (n *Node) Do(ctx context.Context, step *Step) Result {
	call := &supervisor.Call{Name: step.ID}
	var answer supervisor.Answer
	switch {
	case step.Start != nil:
		var err error
		if call.Start, err = n.commandFor(step.Start, step.Start.Origin.readdress(ctx, step.Start.Line)); err != nil {
			answer.Error = err.Error()
		}
	case step.Close:
		call.Close = true
	case step.Input != nil:
		call.Input, call.Data = step.Input.Number, step.Input.Data
	case step.Output > 0:
		call.Output = step.Output
	default:
		return Result{Error: "the other host's agent is too old for this; upgrade it"}
	}
	if answer.Error == "" {
		answer = n.family.Call(ctx, call)
	}
	result := Result{Stdout: answer.Stdout, Stderr: answer.Stderr}
	if answer.Error != "" {
		result.Error = fmt.Sprintf("on node %d: %s", n.place.Task.Node, answer.Error)
	}
	if answer.Exited {
		result.Exit = &answer.Exit
	}
	return result
}

// commandFor readies the node for a command. It is safe to repeat.
func (n *Node) commandFor(c *Command, line []byte) (*supervisor.Command, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return nil, supervisor.ErrKilled
	}
	defer func() {
		note, _ := json.Marshal(n.traces) // It has only strings and flags.
		n.family.Note(NoteKey, note)
	}()
	if portal := c.Origin.Portal; portal.Key != "" {
		made, err := portal.extend(n.place.Scratch)
		if made {
			n.traces.Litter = append(n.traces.Litter, portal.dir())
		}
		if err != nil {
			return nil, err
		}
	}
	command := n.command
	command.Path, command.Args = "/bin/sh", []string{"sh", "-c", string(line)}
	if name := n.daemonName(line); name != "" {
		rename(&command, name)
	}
	command.Env = amend(append(segmentVariables(n.segmentDir()), command.Env...), c.Env)
	command.Env = append(command.Env, c.Origin.networkVariables(command.Env)...)
	n.traces.Launched = true
	return &command, nil
}

// Close removes what the node has left outside its scratch directory. Its processes must be gone.
func (n *Node) Close() (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, path := range n.traces.Litter {
		err = errors.Join(err, os.RemoveAll(path))
	}
	n.closed, n.traces.Litter = true, nil
	return err
}
