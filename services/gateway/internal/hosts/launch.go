package hosts

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (s *Service) launchRoutes() []routing.Route {
	return []routing.Route{routing.Answers(routing.Operation{
		Pattern: "POST /v1/hosts/{name}/launch", ID: "launch", Summary: "Take a step of a gang's launcher to another of its nodes",
		Who: routing.Agents, Waits: true,
	}, s.launch)}
}

type launchInput struct {
	routing.HostInput
	Launch hostapi.Launch `body:"open"`
}

func (s *Service) launch(c *routing.Call, in *launchInput) (json.RawMessage, error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return nil, err
	}
	if len(in.Launch.Step) == 0 || in.Launch.Step[0] != '{' {
		return nil, problem.Invalid("step", "it must be an object")
	}
	if err := s.reachAgent(c.Ctx, events.Seq(in.Launch.Run)); err != nil {
		return nil, err
	}
	var target hostapi.Node
	var err error
	s.pool.Replica.View(func(state *projection.State) { target, err = gangMate(state.Host(in.Name), &in.Launch) })
	if err != nil {
		return nil, err
	}
	stream, err := hostcall.Open(c.Ctx, s.nats, target.Host, hostapi.Call{Launch: &hostapi.LaunchCall{Run: target.Run}})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var answer json.RawMessage
	if _, err = stream.Write(in.Launch.Step); err == nil {
		err = json.NewDecoder(io.LimitReader(stream, api.MaxRequestBytes)).Decode(&answer)
	}
	if err != nil {
		return nil, hostcall.Silent(c.Ctx, target.Host)
	}
	return answer, nil
}

// gangMate finds the node that a launch is for. It starts from a run that the
// asking host has now, so it reaches only that gang, in that attempt.
func gangMate(host *projection.Host, launch *hostapi.Launch) (hostapi.Node, error) {
	stranger := problem.New(http.StatusForbidden, "run: %d is not a node of a gang on this host", launch.Run)
	if host == nil {
		return hostapi.Node{}, stranger
	}
	for claim := range host.Runs() {
		attempt := claim.Job.Attempt
		if hostapi.RunID(claim.Run) != launch.Run || attempt.Spec.Get().Universe != events.Parallel {
			continue
		}
		if launch.Node < 0 || launch.Node >= len(attempt.Nodes) {
			return hostapi.Node{}, problem.Invalid("node", "the gang has nodes 0 to %d", len(attempt.Nodes)-1)
		}
		node := &attempt.Nodes[launch.Node]
		if node.Claim == nil {
			return hostapi.Node{}, problem.New(http.StatusConflict, "node %d of job %s is over", launch.Node, claim.JobID)
		}
		return hostapi.Node{Host: node.Host, Run: hostapi.RunID(node.Claim.Run)}, nil
	}
	return hostapi.Node{}, stranger
}
