package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// hostWindow is how many hosts are read under one hold of the replica's lock.
const hostWindow = 128

func (g *gateway) hostRoutes() []route {
	return []route{
		lists(operation{pattern: "GET /v1/hosts", id: "list-hosts", summary: "List hosts", who: readers}, g.listHosts),
		answers(operation{pattern: "GET /v1/hosts/{name}", id: "get-host", summary: "Show a host", who: members}, g.getHost),
		lists(operation{pattern: "GET /v1/slots", id: "list-slots", summary: "List slots and their pieces", who: readers}, g.listSlots),
	}
}

// listInput is the input of a list that has no filters.
type listInput struct {
	pageInput
	atInput
}

type hostInput struct {
	Name events.HostName `path:"name"`
}

type getHostInput struct {
	hostInput
	atInput
}

func (g *gateway) getHost(c *call, in *getHostInput) (api.Host, error) {
	if err := c.caller.actsFor(in.Name); err != nil {
		return api.Host{}, err
	}
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return api.Host{}, err
	}
	return hostAt(m, in.Name)
}

func hostAt(m moment, name events.HostName) (host api.Host, err error) {
	m.view(func(state *projection.State) {
		if h := state.Host(name); h != nil {
			host = view.NewStatus(state, m.now).Host(h)
		} else {
			err = refuse(http.StatusNotFound, "there is no host %q", name)
		}
	})
	return host, err
}

// eachHost shows the hosts from a name on, and hands what it shows of them to
// take, outside the lock, until that returns false.
func eachHost[T any](m moment, from events.HostName, show func(*view.Status, *projection.Host) T, take func(*T) bool) {
	for more := true; more; {
		var shown []T
		m.view(func(state *projection.State) {
			at, _ := slices.BinarySearchFunc(state.Hosts(), from, func(h *projection.Host, name events.HostName) int {
				return cmp.Compare(h.Name, name)
			})
			hosts := state.Hosts()[at:]
			if more = len(hosts) > hostWindow; more {
				hosts, from = hosts[:hostWindow], hosts[hostWindow].Name
			}
			status := view.NewStatus(state, m.now)
			for _, h := range hosts {
				shown = append(shown, show(status, h))
			}
		})
		for i := range shown {
			if !take(&shown[i]) {
				return
			}
		}
	}
}

func (g *gateway) listHosts(c *call, in *listInput, p *page[api.Host]) error {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return err
	}
	eachHost(m, events.HostName(p.after), (*view.Status).Host, func(host *api.Host) bool {
		return string(host.Name) == p.after || p.add(string(host.Name), host)
	})
	return nil
}

type listSlotsInput struct {
	Host       events.HostName `query:"host"`
	Constraint *constraint     `query:"constraint" doc:"A ClassAd expression over the slot's ad."`
	adInput
	listInput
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

func (g *gateway) listSlots(c *call, in *listSlotsInput, p *page[api.Slot]) error {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return err
	}
	var start slotKey
	if p.after != "" {
		if _, err := fmt.Sscanf(p.after, "%d %d %q", &start.number, &start.piece, &start.host); err != nil {
			return errCursor()
		}
	}
	take := func(slot *view.Slot) bool {
		switch key := (slotKey{slot.Host, slot.Number, slot.Piece}); {
		case in.Host != "" && slot.Host != in.Host:
			return false
		case !key.after(start):
			return true
		case !in.Constraint.admits(slot, m.now):
			return p.pass(key)
		default:
			if in.Ad {
				slot.Ad = slot.Texts()
			}
			return p.add(key.String(), &slot.Slot)
		}
	}
	eachHost(m, max(start.host, in.Host), (*view.Status).Slots, func(slots *[]view.Slot) bool {
		for i := range *slots {
			if !take(&(*slots)[i]) {
				return false
			}
		}
		return true
	})
	return nil
}
