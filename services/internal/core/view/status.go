package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Status shows the hosts and slots of one state at one time.
type Status struct {
	// Load, if set, gives how busy a machine is, or nil.
	Load func(events.HostName) *hostapi.Load

	now time.Time
	// reserved names the jobs for which something of a slot is set aside.
	reserved map[slotKey][]string
}

type slotKey struct {
	host   events.HostName
	number int
}

// NewStatus returns a Status that holds until the state changes.
func NewStatus(s *projection.State, now time.Time) *Status {
	status := &Status{now: now, reserved: map[slotKey][]string{}}
	for _, r := range s.Reservations() {
		for _, slot := range r.Slots {
			if key := (slotKey{slot.Host, slot.Slot}); now.Before(r.Expires) && !slices.Contains(status.reserved[key], r.Job.String()) {
				status.reserved[key] = append(status.reserved[key], r.Job.String())
			}
		}
	}
	return status
}

// Host shows a host. It is Unclaimed only if a slot of it can take a job, and
// only such slots count towards its free CPUs and GPUs.
func (st *Status) Host(h *projection.Host) api.Host {
	total := h.Total()
	host := api.Host{
		Name: h.Name, CPUs: total.CPUs, Memory: total.Memory, Disk: total.Disk, GPUs: total.GPUs, Resources: total.Custom.Map(),
		Machine: h.Ad.Machine, FilesystemDomain: h.Ad.FilesystemDomain, Account: h.Ad.Account, Attributes: h.Ad.Attributes,
		State: api.Exhausted, Detail: "it has no slots",
	}
	if host.GPUDevices = gpusOf(h); host.Attributes == nil {
		host.Attributes = map[string]events.Expression{}
	}
	for _, c := range h.Claims {
		if c.Job != nil {
			host.Jobs++
		}
	}
	var usable events.Resources
	// The host is as its most available slot is.
	order, best := []api.SlotState{api.Owner, api.Exhausted, api.Unclaimed}, -1
	for _, slot := range h.Slots {
		state, detail := st.rest(slot)
		if rank := slices.Index(order, state); rank > best {
			best, host.State, host.Detail = rank, state, detail
		}
		free := slot.Free()
		if state == api.Unclaimed {
			usable = usable.Plus(free)
		}
		if state == api.Unclaimed || state == api.Exhausted {
			host.FreeMemory, host.FreeDisk = host.FreeMemory+max(free.Memory, 0), host.FreeDisk+max(free.Disk, 0)
		}
	}
	host.FreeCPUs, host.FreeGPUs, host.FreeResources = usable.CPUs, usable.GPUs, usable.Custom.Map()
	if fault := h.GPUFault(); fault != "" {
		host.Detail = "cannot find its GPUs: " + fault
	}
	host.Window, host.DrainedUntil = h.Window, h.DrainedUntil
	if h.Window != nil && host.Detail == "" {
		host.Detail = "maintenance from " + h.Window.At.Format(time.RFC3339)
	}
	if state, detail, isClosed := closed(h); isClosed {
		host.State, host.Detail = state, detail
	}
	return host
}

func closed(h *projection.Host) (state api.SlotState, detail string, isClosed bool) {
	switch {
	case h.Absent:
		return api.Absent, "its agent has stopped or is silent", true
	case h.Unhealthy != "":
		return api.Unhealthy, h.Unhealthy, true
	case !h.DrainedUntil.IsZero():
		return api.Drained, strings.TrimSpace(h.DrainReason + " until " + h.DrainedUntil.Format(time.RFC3339)), true
	case h.Drained:
		return api.Drained, h.DrainReason, true
	}
	return "", "", false
}

// rest says whether what no job holds of a slot can take one, and if not, why.
func (st *Status) rest(slot *projection.Slot) (api.SlotState, string) {
	if state, detail, isClosed := closed(slot.Host); isClosed {
		return state, detail
	}
	if out := ranOut(slot); out != "" {
		return api.Exhausted, out
	}
	if st.now.Before(slot.RefusedUntil) {
		return api.Owner, "it refused a job: " + slot.Refusal
	}
	takes, choosy := st.start(slot)
	if !takes {
		return api.Owner, "START is false"
	}
	if jobs := st.reserved[slotKey{slot.Host.Name, slot.Number}]; len(jobs) > 0 {
		return api.Unclaimed, "reserved for " + strings.Join(jobs, ", ")
	}
	if choosy {
		return api.Unclaimed, "START depends on the job"
	}
	return api.Unclaimed, ""
}

func ranOut(slot *projection.Slot) string {
	free := slot.Free()
	var out []string
	if free.CPUs < 1 {
		out = append(out, "CPUs")
	}
	if free.Memory < 1 && (slot.Partitionable || len(out) == 0) {
		out = append(out, "memory")
	}
	if len(out) == 0 {
		return ""
	}
	return fmt.Sprintf("no %s left", strings.Join(out, " or "))
}

// start judges START without a job. A slot takes none only if a clause fails
// without asking about the job: one that is kept for some jobs is still free.
func (st *Status) start(slot *projection.Slot) (takes, choosy bool) {
	if slot.Class.Start == nil {
		return true, false
	}
	for _, clause := range slot.Class.Start.Clauses() {
		var job noJob
		env := classad.Env{My: &projection.SlotAd{Slot: slot, Free: slot.Free()}, Target: &job, Now: st.now}
		if !clause.Eval(&env).IsTrue() {
			if !job.asked {
				return false, false
			}
			choosy = true
		}
	}
	return true, choosy
}

// noJob has no attributes, and notes whether any was asked for.
type noJob struct{ asked bool }

func (j *noJob) Lookup(classad.Name) (classad.Value, *classad.Expr, bool) {
	j.asked = true
	return classad.Value{}, nil, false
}

// Slots shows a host's slots in order, each partitionable one before its pieces.
// An unused claim blocks nobody, so it does not show.
func (st *Status) Slots(h *projection.Host) []Slot {
	slots := make([]Slot, 0, len(h.Slots)+len(h.Claims))
	kept := detach(h)
	var load *hostapi.Load
	if st.Load != nil {
		load = st.Load(h.Name)
	}
	for i, slot := range h.Slots {
		whole := Slot{Number: slot.Number, of: kept.Slots[i], now: st.now, load: load, Slot: api.Slot{
			Name: slot.Name, Host: h.Name, Type: api.Static, Activity: api.ActivityIdle, Since: slot.Since.UTC(),
		}}
		whole.State, whole.Detail = st.rest(slot)
		whole.size(slot.Total)
		whole.freeGPUs = freeGPUs(slot)
		if slot.Partitionable {
			whole.Type = api.Partitionable
			whole.size(slot.Free())
		}
		at := len(slots)
		slots = append(slots, whole)
		for _, c := range slot.Claims {
			switch {
			case c.Job == nil:
			case slot.Partitionable:
				slots = append(slots, whole.heldBy(c))
			default:
				slots[at] = whole.heldBy(c)
			}
		}
		slots[at].pieces = len(slots) - at - 1
		slices.SortFunc(slots[at:], func(a, b Slot) int { return cmp.Compare(a.Piece, b.Piece) })
	}
	return slots
}
