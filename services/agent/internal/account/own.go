package account

import (
	"os"
	"os/user"
	"strconv"

	"github.com/roost-sched/roost/events"
)

// Own returns the name of the only account that the agent can act as, or "" if it is root.
func Own() events.UserName {
	if os.Geteuid() == 0 {
		return ""
	}
	if self, err := user.Current(); err == nil {
		return events.UserName(self.Username)
	}
	return events.UserName(strconv.Itoa(os.Geteuid()))
}
