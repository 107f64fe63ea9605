package gateway

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (g *gateway) launchRoutes() []route {
	return []route{answers(operation{
		pattern: "POST /v1/hosts/{name}/launch", id: "launch", summary: "Take a step of a gang's launcher to another of its nodes",
		who: agents, waits: true,
	}, g.launch)}
}

type launchInput struct {
	hostInput
	Launch hostapi.Launch `body:"open"`
}

func (g *gateway) launch(c *call, in *launchInput) (json.RawMessage, error) {
	if err := c.caller.actsFor(in.Name); err != nil {
		return nil, err
	}
	if len(in.Launch.Step) == 0 || in.Launch.Step[0] != '{' {
		return nil, invalid("step", "it must be an object")
	}
	if err := g.reachAgent(c.ctx, events.Seq(in.Launch.Run)); err != nil {
		return nil, err
	}
	var target hostapi.Node
	var err error
	g.Replica.View(func(state *projection.State) { target, err = gangMate(state.Host(in.Name), &in.Launch) })
	if err != nil {
		return nil, err
	}
	stream, err := g.callHost(c.ctx, target.Host, hostapi.Call{Launch: &hostapi.LaunchCall{Run: target.Run}})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var answer json.RawMessage
	if _, err = stream.Write(in.Launch.Step); err == nil {
		err = json.NewDecoder(io.LimitReader(stream, api.MaxRequestBytes)).Decode(&answer)
	}
	if err != nil {
		return nil, hostSilent(c.ctx, target.Host)
	}
	return answer, nil
}

// gangMate finds the node that a launch is for. It starts from a run that the
// asking host has now, so it reaches only that gang, in that attempt.
func gangMate(host *projection.Host, launch *hostapi.Launch) (hostapi.Node, error) {
	stranger := refuse(http.StatusForbidden, "run: %d is not a node of a gang on this host", launch.Run)
	if host == nil {
		return hostapi.Node{}, stranger
	}
	for claim := range host.Runs() {
		attempt := claim.Job.Attempt
		if hostapi.RunID(claim.Run) != launch.Run || attempt.Spec.Get().Universe != events.Parallel {
			continue
		}
		if launch.Node < 0 || launch.Node >= len(attempt.Nodes) {
			return hostapi.Node{}, invalid("node", "the gang has nodes 0 to %d", len(attempt.Nodes)-1)
		}
		node := &attempt.Nodes[launch.Node]
		if node.Claim == nil {
			return hostapi.Node{}, refuse(http.StatusConflict, "node %d of job %s is over", launch.Node, claim.JobID)
		}
		return hostapi.Node{Host: node.Host, Run: hostapi.RunID(node.Claim.Run)}, nil
	}
	return hostapi.Node{}, stranger
}
