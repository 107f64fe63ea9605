package manifest

import (
	"cmp"

	"github.com/roost-sched/roost/events"
)

// Handles reports whether an agent may read and write an owner's files for other
// hosts. Its account is empty if it is root, and can act as the owner.
func Handles(account, owner events.UserName) bool { return account == "" || account == owner }

// Neighbours finds a submitter's filesystem domain from the agents on its
// machine. Where they disagree, one in the default domain or without slots speaks
// for it, and another user's own agent only if there is no other.
type Neighbours struct {
	domain, anothers string
	settled          bool
}

// Add takes in one agent, which [Handles] the submitter's files or not. They come in order of name.
func (n *Neighbours) Add(machine, domain string, hasSlots, handles bool) {
	if !handles {
		n.anothers = cmp.Or(n.anothers, domain)
	} else if !n.settled && (domain == machine || n.domain == "" || !hasSlots) {
		n.domain, n.settled = domain, domain == machine
	}
}

// Domain is empty where the machine has no agent.
func (n *Neighbours) Domain() string { return cmp.Or(n.domain, n.anothers) }
