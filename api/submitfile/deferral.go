package submitfile

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

func (j *job) applyDeferral() error {
	at, badTime := optional(j, "deferral_time", parseTime)
	windowName := "deferral_window"
	if j.value("cron_window") != "" {
		windowName = "cron_window"
	}
	window, badWindow := optional(j, windowName, parseSeconds)
	if window == 0 && j.value(windowName) != "" {
		window = 1 // In a spec, 0 would mean no limit.
	}
	const longAgo = 1e9
	if b := j.commands["deferral_time"]; !at.IsZero() && at.Unix() < longAgo {
		j.warnings.add(b.name, b.from.Pos, "%s: that is a time in %d; for a delay, write time() + %d", b.line(), at.Year(), at.Unix())
	}
	j.spec.NotBefore, j.spec.DeferralWindow = at, window
	return cmp.Or(badTime, badWindow)
}

// parseTime reads Unix seconds, or an expression for them that may read the clock. 0 is no time.
func parseTime(text string) (time.Time, error) {
	if strings.Contains(text, clusterMacro) {
		return time.Time{}, errClusterUnknown
	}
	expr, err := classad.ParseOld(text)
	if err != nil {
		return time.Time{}, err
	}
	now, ad := time.Now(), new(classad.Ad)
	ad.SetValue("QDate", classad.Int(now.Unix()))
	switch seconds, ok := finiteNumber(expr.Eval(&classad.Env{My: ad, Now: now})); {
	case !ok || seconds < 0 || seconds > float64(events.FieldNamed("not_before").Most):
		return time.Time{}, errors.New("must be a time in seconds since 1970, such as time() + 3600, and can read no attribute but QDate")
	case seconds == 0:
		return time.Time{}, nil
	default:
		return time.Unix(int64(math.Ceil(seconds)), 0).UTC(), nil
	}
}
