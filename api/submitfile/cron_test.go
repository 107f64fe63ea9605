package submitfile

import "testing"

func TestCronCommands(t *testing.T) {
	check(t, []example{
		{
			text: `cron_minute = 0, 30 / +CronHour = "*/2" / +CronDayOfWeek = 7 / cron_window = 60 / cron_time_zone = Asia/Tokyo`,
			jobs: `[{"cron_minute":"0, 30","cron_hour":"*/2","cron_day_of_week":"7","deferral_window_s":60,"cron_time_zone":"Asia/Tokyo"}]`,
		},
		{text: "cron_hour = 24", err: "job.sub:2: cron_hour = 24: "},
		{text: "cron_month = 2 / cron_day_of_month = 30", err: "job.sub:3: cron_day_of_month = 30: no month"},
		{text: "cron_hour = 1 / cron_time_zone = Mars", err: "job.sub:3: cron_time_zone = Mars: "},
	})
}
