package submitfile

import "testing"

func TestMailAndAfterAny(t *testing.T) {
	check(t, []example{
		{text: "Notification = Complete / Notify_User = ann@example.org", jobs: `[{"notification":"complete","notify_user":"ann@example.org"}]`},
		{text: `+JobNotification = 3 / +NotifyUser = "ann"`, jobs: `[{"notification":"error","notify_user":"ann"}]`},
		{text: "notification = sometimes", err: "job.sub:2: notification = sometimes: use NEVER, ALWAYS, COMPLETE or ERROR"},
		{text: "after_any = 3, 4.1", jobs: `[{"after_any":["3","4.1"]}]`},
		{text: "after_any = $(Item) / queue in (1, 2)", err: "after_any must be the same"},
	})
}
