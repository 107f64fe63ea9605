package manifest

// Neighbours finds a submitter's filesystem domain from the agents on its
// machine. Where they disagree, one in the default domain or without slots speaks for it.
type Neighbours struct {
	domain  string
	settled bool
}

// Add takes in one agent. They come in order of name.
func (n *Neighbours) Add(machine, domain string, hasSlots bool) {
	if !n.settled && (domain == machine || n.domain == "" || !hasSlots) {
		n.domain, n.settled = domain, domain == machine
	}
}

// Domain is empty where the machine has no agent.
func (n *Neighbours) Domain() string { return n.domain }
