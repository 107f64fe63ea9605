package agent

import "sync"

// tally counts what each user has under way, so that none can take all of the agent's threads or descriptors.
type tally[User comparable] struct {
	mu    sync.Mutex
	count map[User]int
}

// enter counts one more, unless the user has the most already. Each that it admits must leave.
func (t *tally[User]) enter(user User, most int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count[user] >= most {
		return false
	} else if t.count == nil {
		t.count = map[User]int{}
	}
	t.count[user]++
	return true
}

func (t *tally[User]) leave(user User) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count[user]--; t.count[user] == 0 {
		delete(t.count, user)
	}
}
