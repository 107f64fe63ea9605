package projection

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// refusalPause is how long a slot that refused a match gets no other.
const refusalPause = time.Second

// Phase is how far a claim has come.
type Phase uint8

// The phases, in order. A reused claim goes from Unused back to Claimed.
const (
	Matched Phase = iota
	Claimed
	Active
	Unused
)

// Claim is a job's right to a static slot, or to a piece of a partitionable one.
type Claim struct {
	ClaimStatus
	Host *Host
	// Slot is nil for a local job.
	Slot *Slot
	// Job is nil while the claim is unused.
	Job *Job
}

// ClaimStatus is the part of a claim that snapshots store.
type ClaimStatus struct {
	ID            events.ClaimID   `json:"id"`
	Owner         events.UserName  `json:"owner"`
	Agent         events.AgentID   `json:"agent"`
	Piece         int              `json:"piece,omitempty"`
	Resources     events.Resources `json:"resources"`
	GPUIDs        []string         `json:"gpu_ids,omitempty"`
	CustomDevices events.Devices   `json:"devices,omitempty"`
	// Weight is what its current use counts for in usage.
	Weight Millionths `json:"weight,omitempty"`
	MadeAt time.Time  `json:"made_at"`
	Phase  Phase      `json:"phase"`
	// Since is when it entered its phase.
	Since time.Time `json:"since"`
	// JobID, Node and Run, the event that matched it, are of its current or last use.
	JobID     events.JobID  `json:"job"`
	Node      int           `json:"node,omitempty"`
	Run       events.Seq    `json:"run"`
	Suspended bool          `json:"suspended,omitempty"`
	TokenHash events.Digest `json:"token_hash,omitempty"`
}

// Ref names the claim in an event.
func (c *Claim) Ref() events.ClaimRef {
	return events.ClaimRef{Job: c.JobID, Claim: c.ID, Host: c.Host.Name, Node: c.Node}
}

// Name returns the name of the claim's slot, or of its piece of it.
func (c *Claim) Name() events.SlotName {
	switch {
	case c.Slot == nil:
		return events.SlotName("local@" + c.Host.Name)
	case c.Piece == 0:
		return c.Slot.Name
	default:
		return events.SlotName(fmt.Sprintf("slot%d_%d@%s", c.Slot.Number, c.Piece, c.Host.Name))
	}
}

// SlotNumber returns the number of the claim's slot, or 0 for a local job.
func (c *Claim) SlotNumber() int {
	if c.Slot == nil {
		return 0
	}
	return c.Slot.Number
}

// Orphaned reports that another agent has taken the host's name. The claim's
// processes may live on elsewhere until their lease runs out.
func (c *Claim) Orphaned() bool { return c.Agent != c.Host.Agent }

// Claim returns a claim, or nil.
func (s *State) Claim(id events.ClaimID) *Claim { return s.claims[id] }

// UnusedClaims returns the claims without a job, longest unused first.
func (s *State) UnusedClaims() []*Claim { return s.idleClaims }

func (s *State) slotMatched(e *events.SlotMatched) error {
	c, err := s.claimFor(e)
	if err != nil {
		return err
	}
	j, err := s.attemptFor(e)
	if err != nil {
		return err
	}
	c.Job, c.JobID, c.Node, c.Run, c.Since = j, e.Job, e.Node, s.Seq, s.Time
	c.Owner, c.Resources, c.GPUIDs, c.CustomDevices = j.Origin.Owner, e.Resources, e.GPUIDs, e.Devices
	c.Weight = s.weighClaim(c)
	s.accrue(j.Attempt.Account)
	s.occupy(c)
	j.Attempt.Nodes[e.Node].Place = Place{Host: e.Host, Slot: c.Name()}
	j.Attempt.Nodes[e.Node].Memory = e.Resources.Memory
	if c.Slot == nil {
		j.Attempt.Nodes[e.Node].Memory = s.localMemory(c)
	}
	s.changed(c)
	return nil
}

// claimFor returns the claim that a match reuses or makes.
func (s *State) claimFor(e *events.SlotMatched) (*Claim, error) {
	if e.Reused {
		c := s.claims[e.Claim]
		if c == nil || c.Phase != Unused {
			return nil, fmt.Errorf("claim %d is not unused", e.Claim)
		}
		s.idleClaims = without(s.idleClaims, c)
		c.Phase = Claimed
		return c, nil
	}
	h := s.hostsByName[e.Host]
	if h == nil || e.Slot < 0 || e.Slot > len(h.Slots) || e.Claim <= s.LastClaim {
		return nil, fmt.Errorf("claim %d is not new, or host %s has no slot %d", e.Claim, e.Host, e.Slot)
	}
	s.LastClaim = e.Claim
	return s.addClaim(ClaimStatus{ID: e.Claim, Agent: h.Agent, Piece: e.Piece, MadeAt: s.Time}, h, e.Slot), nil
}

func (s *State) addClaim(status ClaimStatus, h *Host, slot int) *Claim {
	c := &Claim{ClaimStatus: status, Host: h}
	s.claims[c.ID] = c
	h.Claims = append(h.Claims, c)
	if slot > 0 {
		c.Slot = h.Slots[slot-1]
		c.Slot.Claims = append(c.Slot.Claims, c)
	}
	return c
}

// occupy counts a claim as its job's.
func (s *State) occupy(c *Claim) {
	c.Job.Attempt.Nodes[c.Node].Claim = c
	c.Job.Attempt.Live++
	c.Job.Attempt.charge(c, 1)
	if c.Slot != nil {
		c.Slot.Used = c.Slot.Used.Plus(c.Resources)
	}
	if c.TokenHash != "" {
		s.jobTokens[c.TokenHash] = c
	}
}

// vacate undoes occupy.
func (s *State) vacate(c *Claim) {
	j := c.Job
	j.Attempt.Nodes[c.Node].Claim = nil
	j.Attempt.Live--
	if c.Slot != nil {
		c.Slot.Used = c.Slot.Used.Minus(c.Resources)
	}
	delete(s.jobTokens, c.TokenHash)
	s.accrue(j.Attempt.Account)
	j.Attempt.charge(c, -1)
	c.Job, c.Suspended, c.TokenHash = nil, false, ""
	if j.Attempt.Live == 0 {
		s.lastNodeGone(j)
	}
}

func (s *State) changeClaim(ref events.ClaimRef, phase Phase, change func(*Claim)) error {
	c := s.claims[ref.Claim]
	if c == nil || c.Phase != phase || c.JobID != ref.Job {
		return fmt.Errorf("claim %d of job %s is not at that step", ref.Claim, ref.Job)
	}
	change(c)
	s.changed(c)
	return nil
}

func (s *State) changed(c *Claim) {
	s.wake(c.Host)
	if c.Slot != nil {
		c.Slot.Since = s.Time
		s.touchSlot(c.Slot)
	}
}

func (s *State) accept(c *Claim, token events.Digest) {
	c.Phase, c.Since, c.TokenHash = Claimed, s.Time, token
	if token != "" {
		s.jobTokens[token] = c
	}
}

func (s *State) refuse(c *Claim, reason string) {
	if c.Slot != nil {
		c.Slot.RefusedUntil, c.Slot.Refusal = s.Time.Add(refusalPause), reason
	}
}

func (s *State) activate(c *Claim) {
	c.Phase, c.Since = Active, s.Time
	if c.Job.Attempt.StartedAt.IsZero() {
		s.start(c.Job)
	}
	s.noteStart(c)
}

func (s *State) deactivate(c *Claim, result *events.Result) {
	node := &c.Job.Attempt.Nodes[c.Node]
	node.Exit = cmp.Or(node.Exit, result.Exit)
	s.takeArtifacts(c, result.Artifacts)
	c.Job.Attempt.Usage = c.Job.Attempt.Usage.Plus(result.Usage)
	s.chargeWorkflow(c, result.Usage)
	s.noteNodeEnd(c, node.Exit, result.Usage)
	c.Phase, c.Since = Unused, s.Time
	s.idleClaims = append(s.idleClaims, c)
	s.vacate(c)
}

func (s *State) claimReleased(e *events.ClaimReleased) error {
	c := s.claims[e.Claim]
	switch {
	case c == nil || c.Phase == Active:
		return fmt.Errorf("claim %d is unknown or still active", e.Claim)
	case c.Phase == Unused:
		s.idleClaims = without(s.idleClaims, c)
	default:
		s.vacate(c)
		s.wake(c.Host)
	}
	delete(s.claims, c.ID)
	c.Host.Claims = without(c.Host.Claims, c)
	if c.Slot != nil {
		c.Slot.Claims = without(c.Slot.Claims, c)
		s.touchSlot(c.Slot)
	}
	return nil
}

func without[T comparable](items []T, item T) []T { return Cut(items, slices.Index(items, item)) }

// Devices returns the ids of the devices that the claim holds.
func (c *Claim) Devices() events.Devices { return events.JoinDevices(c.GPUIDs, c.CustomDevices) }
