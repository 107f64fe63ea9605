package manifest

// ResendReason is that of the hold during which a job gets the outputs of those that it comes after as its inputs.
const ResendReason = "roost fetch is sending its inputs again"
