package users

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (s *Service) hostRoutes() []routing.Route {
	return []routing.Route{
		routing.Lists(routing.Operation{Pattern: "GET /v1/hosts", ID: "list-hosts", Summary: "List hosts", Who: routing.Readers}, s.listHosts),
		routing.Answers(routing.Operation{Pattern: "GET /v1/hosts/{name}", ID: "get-host", Summary: "Show a host", Who: routing.Members}, s.getHost),
		routing.Lists(routing.Operation{Pattern: "GET /v1/slots", ID: "list-slots", Summary: "List slots and their pieces", Who: routing.Readers}, s.listSlots),
	}
}

type getHostInput struct {
	routing.HostInput
	pool.AtInput
}

func (s *Service) getHost(c *routing.Call, in *getHostInput) (api.Host, error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return api.Host{}, err
	}
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return api.Host{}, err
	}
	return hostAt(m, in.Name)
}

func hostAt(m pool.Moment, name events.HostName) (host api.Host, err error) {
	m.View(func(state *projection.State) {
		if h := state.Host(name); h != nil {
			host = view.NewStatus(state, m.Now).Host(h)
		} else {
			err = problem.New(http.StatusNotFound, "there is no host %q", name)
		}
	})
	return host, err
}

func (s *Service) listHosts(c *routing.Call, in *routing.ListInput, p *routing.Page[api.Host]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return err
	}
	pool.EachHost(m, events.HostName(p.After), (*view.Status).Host, func(host *api.Host) bool {
		return string(host.Name) == p.After || p.Add(string(host.Name), host)
	})
	return nil
}

type listSlotsInput struct {
	Host       events.HostName    `query:"host"`
	Constraint routing.Constraint `query:"constraint" doc:"A ClassAd expression over the slot's ad."`
	routing.AdInput
	routing.ListInput
}

// slotKey orders slots.
type slotKey struct {
	host          events.HostName
	number, piece int
}

func (k slotKey) String() string { return fmt.Sprintf("%d %d %q", k.number, k.piece, k.host) }

func (k slotKey) after(other slotKey) bool {
	return cmp.Or(cmp.Compare(k.host, other.host), k.number-other.number, k.piece-other.piece) > 0
}

func (s *Service) listSlots(c *routing.Call, in *listSlotsInput, p *routing.Page[api.Slot]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return err
	}
	var start slotKey
	if p.After != "" {
		if _, err := fmt.Sscanf(p.After, "%d %d %q", &start.number, &start.piece, &start.host); err != nil {
			return routing.ErrCursor()
		}
	}
	take := func(slot *view.Slot) bool {
		switch key := (slotKey{slot.Host, slot.Number, slot.Piece}); {
		case in.Host != "" && slot.Host != in.Host:
			return false
		case !key.after(start):
			return true
		case !in.Constraint.Admits(slot, m.Now):
			return p.Pass(key)
		default:
			if in.Ad {
				slot.Ad = slot.Texts()
			}
			return p.Add(key.String(), &slot.Slot)
		}
	}
	pool.EachHost(m, max(start.host, in.Host), (*view.Status).Slots, func(slots *[]view.Slot) bool {
		for i := range *slots {
			if !take(&(*slots)[i]) {
				return false
			}
		}
		return true
	})
	return nil
}
