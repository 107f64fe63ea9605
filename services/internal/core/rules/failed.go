package rules

// Failed says that the command met a fault in Roost, and changed nothing.
const Failed Kind = "failed"
