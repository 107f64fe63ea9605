package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const maxSlots = 4096

// Join is an agent's introduction of itself.
type Join struct {
	Host events.HostName `json:"host"`
	hostapi.Join
}

func (tx *Tx) join(join *Join) error {
	h := tx.State.Host(join.Host)
	if err := cmp.Or(checkJoin(join), checkReports(join.Reports), checkNewcomer(h, join)); err != nil {
		return err
	}
	moved := h != nil && h.Ad.FilesystemDomain != join.Ad.FilesystemDomain
	if h != nil {
		if h.Session == join.Session && h.Agent == join.Agent && (h.Left || !h.Absent && !join.Resumed && reflect.DeepEqual(h.Ad, join.Ad)) {
			tx.takeHealth(h, join.Unhealthy)
			return nil
		}
		if h.Agent == join.Agent {
			tx.takeReports(h, join.Reports)
		}
		if h.Session != join.Session {
			tx.abandon(h, "its agent restarted", func(c *projection.Claim) bool { return c.Agent == join.Agent })
		}
		tx.releaseUnused(h)
	}
	tx.emit(join.Host.Actor(), &events.HostJoined{
		Host: join.Host, Agent: join.Agent, Session: join.Session, Ad: join.Ad, Gradual: tx.State.Size() > projection.RefileStep,
	})
	tx.takeHealth(tx.State.Host(join.Host), join.Unhealthy)
	if moved {
		tx.concludeStranded()
	}
	return nil
}

func checkJoin(join *Join) error {
	switch {
	case !hostPattern().MatchString(string(join.Host)):
		return invalid("name", "%q is not a host's name: use letters, digits, dots, dashes and underscores", join.Host)
	case join.Agent == "" || join.Session == "":
		return invalid("session", "an agent and a session are required")
	}
	v := new(validator)
	if err := cmp.Or(within("slots", len(join.Ad.Slots), 0, maxSlots), v.attributes(join.Ad.Attributes)); err != nil {
		return inField("ad.", err)
	}
	if len(join.Ad.Slots)*attributesWeight(join.Ad.Attributes) > maxLoad {
		return invalid("ad.attributes", "written out for each slot, they are past the limit of %d MiB", maxLoad>>20)
	}
	for i, slot := range join.Ad.Slots {
		if err := cmp.Or(checkSlotResources(&slot), checkGPUs(&slot), v.attributes(slot.Attributes)); err != nil {
			return inField(fmt.Sprintf("ad.slots[%d].", i), err)
		}
	}
	return nil
}

func checkSlotResources(slot *events.SlotAd) error {
	custom := slot.Custom.Map()
	err := cmp.Or(within("resources", len(custom), 0, maxResources), checkResources(custom), within("gpus", slot.GPUs, len(slot.GPUIDs), len(slot.GPUIDs)))
	for name, amount := range slot.All() {
		err = cmp.Or(err, within(name.Row().Key, amount, 0, events.MaxAmount))
		if name != lower(name) {
			err = cmp.Or(err, invalid("resources."+string(name), "must be in lower case"))
		}
	}
	for _, name := range sortedKeys(slot.Devices) {
		if ids := slot.Devices[name]; int64(len(ids)) != custom[name] || len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids) {
			err = cmp.Or(err, invalid("devices."+string(name), "must have an id of its own for each of the slot's %d", custom[name]))
		}
	}
	return err
}

// checkNewcomer checks a join against what the pool knows of the host.
func checkNewcomer(h *projection.Host, join *Join) error {
	if h == nil {
		return nil
	}
	if h.Agent != join.Agent && !h.Absent {
		return refuse(Conflict, "another agent is running as %s; stop it, or give this one another name", h.Name)
	}
	held := map[*projection.Slot]events.Resources{}
	for _, c := range h.Claims {
		outlives := c.Agent != join.Agent || h.Session == join.Session
		if c.Slot == nil || c.Job == nil || !outlives {
			continue
		}
		held[c.Slot] = held[c.Slot].Plus(c.Resources)
		if slots := join.Ad.Slots; c.Slot.Number <= len(slots) && holds(&slots[c.Slot.Number-1], c, held[c.Slot]) {
			continue
		}
		if c.Agent != join.Agent {
			return refuse(Conflict, "%s has jobs of an earlier agent, which do not fit the new slots, until their lease runs out", h.Name)
		}
		return invalid("ad.slots", "job %s would not fit the new %s; drain the host first", c.JobID, c.Slot.Name)
	}
	return nil
}

// holds reports whether a changed slot can go on holding a claim among others.
func holds(slot *events.SlotAd, c *projection.Claim, held events.Resources) bool {
	if slot.Partitionable != c.Slot.Partitionable || !slot.Covers(held) {
		return false
	}
	return slot.Partitionable || slot.CPUs == held.CPUs
}

// Heard notes a sign of life. It refuses one from a session that the pool does not know.
func (tx *Tx) Heard(name events.HostName, session events.SessionID) error {
	h, err := tx.session(name, session)
	// A poll that the agent gave up may arrive after its farewell.
	if err == nil && h.Absent && !h.Left {
		tx.emit(name.Actor(), &events.HostReturned{Host: name})
	}
	return err
}

func (tx *Tx) session(name events.HostName, session events.SessionID) (*projection.Host, error) {
	h := tx.State.Host(name)
	if h == nil || h.Session != session {
		return nil, refuse(Conflict, "the pool does not know this session of %s; join again", name)
	}
	return h, nil
}

// Silent marks a host absent, and takes back the matches that it has not begun.
func (tx *Tx) Silent(h *projection.Host) {
	tx.emit(events.ActorController, &events.HostAbsent{Host: h.Name})
	tx.abandon(h, "it fell silent", func(*projection.Claim) bool { return false })
	tx.releaseUnused(h)
	tx.holdFaulty()
}

// Expire gives up the claims of a host whose processes are known to be dead.
func (tx *Tx) Expire(h *projection.Host, why string, expired func(*projection.Claim) bool) {
	tx.abandon(h, why, expired)
	tx.releaseUnused(h)
	tx.holdFaulty()
}

// abandon takes back a host's matches that were not activated, and ends those
// of its active claims whose processes are known to be dead.
func (tx *Tx) abandon(h *projection.Host, why string, dead func(*projection.Claim) bool) {
	reason := fmt.Sprintf("%s was lost: %s", h.Name, why)
	for _, c := range slices.Clone(h.Claims) {
		switch {
		case c.Job == nil:
		case c.Phase != projection.Active:
			tx.stop(events.ActorController, c.Job, projection.Stop{Cause: events.CauseLost, Reason: reason})
		case dead(c):
			tx.ended(events.ActorController, c, &events.Result{Outcome: events.OutcomeLost, Reason: reason})
		}
	}
}

func (tx *Tx) knownHost(name events.HostName) (*projection.Host, error) {
	if h := tx.State.Host(name); h != nil {
		return h, nil
	}
	return nil, refuse(NotFound, "there is no host %q", name)
}

func (tx *Tx) removeHost(by events.Actor, remove *events.HostRemoved) error {
	h, err := tx.knownHost(remove.Host)
	switch {
	case err != nil:
		return err
	case !h.Absent:
		return refuse(Conflict, "the agent of %s is still running; stop it first", h.Name)
	case slices.ContainsFunc(h.Claims, func(c *projection.Claim) bool { return c.Job != nil }):
		return refuse(Conflict, "%s may still be running jobs; wait until their lease runs out", h.Name)
	}
	tx.releaseUnused(h)
	tx.loseUnsent(h.Name)
	tx.emit(by, remove)
	tx.concludeStranded()
	return nil
}
