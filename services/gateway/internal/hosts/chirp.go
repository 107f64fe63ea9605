package hosts

import (
	"net/http"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/chirp"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) chirpRoutes() []routing.Route {
	return []routing.Route{routing.Answers(routing.Operation{
		Pattern: "POST /v1/hosts/{name}/runs/{run}/chirp", ID: "chirp", Summary: "Read or set an attribute for the job of a host's run", Who: routing.Agents,
	}, s.chirp)}
}

type chirpInput struct {
	routing.HostInput
	Run     int64         `path:"run"`
	Request chirp.Request `body:"open"`
}

func (s *Service) chirp(c *routing.Call, in *chirpInput) (answer chirp.Answer, err error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return answer, err
	}
	run := rules.HostRun{Host: in.Name, Run: events.Seq(in.Run)}
	if in.Request.Value != "" {
		_, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{Chirp: &rules.Chirp{HostRun: run, Name: in.Request.Name, Value: in.Request.Value}})
		return answer, err
	}
	// The job may just have set it through another gateway.
	if _, err := s.pool.ReachEnd(c.Ctx); err != nil {
		return answer, problem.LogUnavailable(c.Ctx, err)
	}
	s.pool.Replica.View(func(state *projection.State) { answer.Value, err = attributeOf(state, run, in.Request.Name) })
	return answer, err
}

func attributeOf(state *projection.State, run rules.HostRun, name string) (events.Expression, error) {
	if host := state.Host(run.Host); host != nil {
		for claim := range host.Runs() {
			if claim.Run != run.Run {
				continue
			}
			value, expr, ok := claim.Job.Ad(state.Time, state.Expressions).Lookup(classad.Fold(name))
			if !ok {
				return "UNDEFINED", nil
			} else if expr == nil {
				expr = classad.Literal(value)
			}
			return events.Expression(expr.String()), nil
		}
	}
	return "", problem.New(http.StatusForbidden, "%s has no run %d", run.Host, run.Run)
}
