package submitfile

import (
	"strconv"

	"github.com/roost-sched/roost/events"
)

// parseNotification also takes the number that +JobNotification has.
func parseNotification(text string) (string, error) {
	if n, err := strconv.Atoi(text); err == nil && n >= 0 && n < len(events.Notifications()) {
		return string(events.Notifications()[n]), nil
	}
	return parseChoice(unquote(text), events.FieldNamed("notification").Choices)
}
