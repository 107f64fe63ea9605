package projection

// Pause is a user's wish that an attempt's processes stand still.
type Pause struct {
	Reason  string `json:"reason,omitempty"`
	ByAdmin bool   `json:"by_admin,omitempty"`
}

// pause tells the attempt's hosts of a pause, or with nil of its end.
func (s *State) pause(j *Job, pause *Pause) {
	j.Attempt.Pause = pause
	for _, node := range j.Attempt.Nodes {
		if node.Claim != nil {
			s.wake(node.Claim.Host)
		}
	}
}
