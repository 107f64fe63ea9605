package submitfile

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/crontab"
)

const cronZone = "cron_time_zone"

func cronRule() rule {
	commands := []command{commandOf(cronZone)}
	for part := range crontab.DayOfWeek + 1 {
		commands = append(commands, commandOf(part.String()))
	}
	return group((*job).applyCron, commands...)
}

func (j *job) applyCron() error {
	for part := range crontab.DayOfWeek + 1 {
		text := unquote(j.value(part.String()))
		if strings.EqualFold(text, "undefined") {
			text = ""
		}
		events.FieldNamed(part.String()).In(&j.spec).SetString(text)
	}
	j.spec.CronTimeZone = unquote(j.value(cronZone))
	if j.spec.CronTimeZone != "" {
		if _, err := crontab.Zone(j.spec.CronTimeZone); err != nil {
			return j.fault(cronZone, err)
		}
	}
	if !j.spec.HasCron() {
		return nil
	}
	if _, fault := crontab.Parse(&j.spec); fault != nil {
		return j.fault(fault.Part.String(), fault.Err)
	}
	if j.spec.CronTimeZone = cmp.Or(j.spec.CronTimeZone, ownZone()); j.spec.CronTimeZone == "" {
		return errors.New("the schedule needs a cron_time_zone, such as Europe/Paris, since this machine's zone has no known name")
	}
	return nil
}

// ownZone returns the name of the zone that this process shows times in, or "".
var ownZone = sync.OnceValue(func() string {
	name, given := os.LookupEnv("TZ")
	if name = strings.TrimPrefix(name, ":"); !given {
		name = "/etc/localtime"
	}
	if target, err := os.Readlink(name); err == nil && !strings.Contains(name, "zoneinfo/") {
		name = target
	}
	if _, within, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = within
	}
	if _, err := crontab.Zone(name); err == nil {
		return cmp.Or(name, "UTC")
	}
	// A container often has no zone file, or a copy of one.
	if abbreviation, _ := time.Now().Zone(); !given && abbreviation == "UTC" {
		return abbreviation
	}
	return ""
})
