package events

// CauseKilled follows another cause: a user has taken away the job's time to end by itself.
const CauseKilled Cause = "killed"
