package launcher

import (
	"context"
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

// maxCommands bounds what one node can make its agent hold.
const maxCommands = 256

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
	place Place
	// portal is set on node 0 of a gang that has several hosts.
	portal  Portal
	offline map[string]string
	family  driver.Processes
	command supervisor.Command

	standby chan struct{}
	standBy func()

	mu sync.Mutex
	// commands has nil for one that is closed, so that it cannot start again. It is nil once the node is.
	commands map[string]*remote
	open     int
	segments string
	// litter is what to remove at the end.
	litter []string
}

// Open prepares a node, before its own process starts.
func Open(place Place) (*Node, error) {
	n := &Node{place: place, standby: make(chan struct{}), commands: map[string]*remote{}}
	n.standBy = sync.OnceFunc(func() { close(n.standby) })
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
			n.portal, n.litter = portal, append(n.litter, portal.dir())
		}
	}
	return n, nil
}

// writeFile makes a file that the agent's umask does not hide from the job.
func (n *Node) writeFile(path string, text []byte) error {
	n.litter = append(n.litter, path)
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
	if n.portal.Key != "" {
		env["_CONDOR_SCRATCH_DIR"] = n.portal.path()
		if rest, ok := strings.CutPrefix(n.place.Dir+"/", n.place.Scratch+"/"); ok {
			env["PWD"] = strings.TrimSuffix(n.portal.path()+"/"+rest, "/")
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
	return len(n.commands) > 0
}

// Gang lists the nodes of the node's gang.
func (n *Node) Gang() []hostapi.Node { return n.place.Task.Gang }

// Dispatch readies a command from this node's launcher for the node that will run it.
func (n *Node) Dispatch(command *Command) {
	command.Env, command.Origin = changes(n.command.Env, command.Env), localOrigin(n.portal)
}

// Do takes a step on this node. If ctx ends first, the result is worthless and the step can be repeated.
func (n *Node) Do(ctx context.Context, step *Step) Result {
	if step.Start != nil {
		return Failure(n.start(step.ID, step.Start, step.Start.Origin.readdress(ctx, step.Start.Line)))
	}
	n.mu.Lock()
	r := n.commands[step.ID]
	if step.Close && n.commands != nil {
		if n.commands[step.ID] = nil; r != nil {
			n.open--
			r.close()
		}
	}
	n.mu.Unlock()
	switch {
	case step.Close:
		return Result{}
	case r == nil:
		return Failure(n.over())
	case step.Input != nil:
		return Failure(r.feed(step.Input))
	case step.Output > 0:
		return r.output(ctx, step.Output)
	}
	return Result{Error: "the other host's agent is too old for this; upgrade it"}
}

func (n *Node) over() error { return fmt.Errorf("the command on node %d is over", n.place.Task.Node) }

func (n *Node) start(id string, c *Command, line []byte) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch _, repeated := n.commands[id]; {
	case repeated:
		return nil
	case n.commands == nil:
		return n.over()
	case n.open >= maxCommands:
		return fmt.Errorf("node %d already runs %d commands, which is the limit", n.place.Task.Node, maxCommands)
	}
	if portal := c.Origin.Portal; portal.Key != "" {
		made, err := portal.extend(n.place.Scratch)
		if made {
			n.litter = append(n.litter, portal.dir())
		}
		if err != nil {
			return fmt.Errorf("on node %d: %w", n.place.Task.Node, err)
		}
	}
	command := n.command
	command.Path, command.Args = "/bin/sh", []string{"sh", "-c", string(line)}
	if name := n.daemonName(line); name != "" {
		rename(&command, name)
	}
	env := amend(append(segmentVariables(n.segmentDir()), command.Env...), c.Env)
	command.Env = append(env, c.Origin.networkVariables(env)...)
	r, err := startRemote(n.family, command)
	if err != nil {
		return fmt.Errorf("on node %d: %w", n.place.Task.Node, err)
	}
	n.commands[id] = r
	n.open++
	return nil
}

// Close removes what the node has left outside its scratch directory. Its processes must be gone.
func (n *Node) Close() (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.commands {
		if r != nil {
			r.close()
		}
	}
	for _, path := range n.litter {
		err = errors.Join(err, os.RemoveAll(path))
	}
	n.commands, n.litter = nil, nil
	return err
}
