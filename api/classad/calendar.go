package classad

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/roost-sched/roost/internal/lazy"
)

func (ev *evaluator) callTimeFunction(s special, a args) Value {
	switch {
	case s == callTime:
		return Int(ev.now().Unix())
	case s == callDayTime:
		hour, minute, second := ev.now().Clock()
		return relTime(float64(hour*3600 + minute*60 + second))
	case s == callTimeZoneOffset:
		_, zone := ev.now().Zone()
		return relTime(float64(zone))
	case s == callFormatTime:
		return ev.formatTime(a)
	case s == callSplitTime:
		return ev.splitTime(a.v[0])
	case a.n == 0:
		return ev.localTime(Int(ev.now().Unix()))
	}
	return ev.toAbsTime(a)
}

// localTime converts a number of seconds to an absolute time in the local zone.
// An absolute time keeps its own zone.
func (ev *evaluator) localTime(v Value) Value {
	switch v.Kind() {
	case KindAbsTime:
		return v
	case KindInt, KindReal:
		_, zone := time.Unix(toInt(v).bits, 0).In(ev.Now.Location()).Zone()
		return absTime(v.number(), float64(zone))
	default:
		return Error()
	}
}

func (ev *evaluator) toAbsTime(a args) Value {
	v, zone := a.v[0], a.v[1]
	switch {
	case v.Kind() == KindString && a.n == 1:
		return parseAbsTime(v.text, ev.Now.Location())
	case v.Kind() == KindRelTime:
		v = toReal(v)
	}
	if v = ev.localTime(v); a.n == 1 || v.Kind() == KindError {
		return v
	}
	if zone.Kind() != KindInt && zone.Kind() != KindReal && zone.Kind() != KindRelTime {
		return Error()
	}
	return absTime(v.number(), zone.number())
}

// Times may be written with any separators, or with none, and may stop after the date.
var (
	absTimeSyntax = lazy.Regexp(
		`^\s*(\d{4})\D?(\d\d)\D?(\d\d)(?:[^\d+-]?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)?)?\s*(?:([zZ])|([+-]\d\d):?(\d\d))?\s*$`)
	relTimeSyntax = lazy.Regexp(
		`^(-?)(?:(\d+)[+dD])?(?:(?:(\d+):)?(\d+):|(?:(\d+)[hH])?(?:(\d+)[mM])?)(?:(\d+(?:\.\d*)?)[sS]?)?$`)
)

// maxTimeText is longer than any time, and keeps the patterns above cheap.
const maxTimeText = 64

func timeFields(syntax *regexp.Regexp, text string) (fields []string, numbers []float64) {
	if len(text) > maxTimeText || !strings.ContainsAny(text, "0123456789") {
		return nil, nil
	}
	fields = syntax.FindStringSubmatch(text)
	numbers = make([]float64, len(fields))
	for i, field := range fields {
		if field != "" {
			numbers[i], _ = leadingNumber(field).Number()
		}
	}
	return fields, numbers
}

func parseAbsTime(text string, location *time.Location) Value {
	fields, n := timeFields(absTimeSyntax(), text)
	if fields == nil {
		return Error()
	}
	if fields[7] != "" || fields[8] != "" {
		zone := int(math.Abs(n[8])*3600 + n[9]*60)
		if strings.HasPrefix(fields[8], "-") {
			zone = -zone
		}
		location = time.FixedZone("", zone)
	}
	t := time.Date(int(n[1]), time.Month(n[2]), int(n[3]), int(n[4]), int(n[5]), int(n[6]), 0, location)
	_, zone := t.Zone()
	return absTime(float64(t.Unix()), float64(zone))
}

func toRelTime(a args) Value {
	switch v := a.v[0]; {
	case v.Kind() == KindBool || v.isCompound():
		return Error()
	case v.Kind() != KindString:
		return relTime(v.number())
	}
	fields, n := timeFields(relTimeSyntax(), strings.ReplaceAll(a.v[0].text, " ", ""))
	if fields == nil {
		return Error()
	}
	seconds := n[2]*secondsPerDay + (n[3]+n[5])*3600 + (n[4]+n[6])*60 + n[7]
	if fields[1] == "-" {
		seconds = -seconds
	}
	return relTime(seconds)
}

func interval(a args) Value {
	seconds := toInt(a.v[0])
	if seconds.Kind() != KindInt {
		return seconds
	}
	return String(intervalText(seconds.bits))
}

// timeField reads a part of an absolute or a relative time; either may lack it.
func timeField(ofInstant func(time.Time) int, ofSeconds func(int64) int64) *function {
	return &function{params: "v", demands: true, costly: true, pure: func(a args) Value {
		switch v := a.v[0]; {
		case v.Kind() == KindAbsTime && ofInstant != nil:
			return Int(int64(ofInstant(v.instant())))
		case v.Kind() == KindRelTime && ofSeconds != nil:
			return Int(ofSeconds(int64(v.float())))
		}
		return Error()
	}}
}

func (ev *evaluator) formatTime(a args) Value {
	v, format := a.v[0], "%c"
	if a.n == 0 {
		v = Int(ev.now().Unix())
	}
	if a.n == 2 {
		format = a.v[1].text
	}
	local := ev.localTime(v)
	if local.Kind() != KindAbsTime || !ev.spend(10*len(format)) {
		return Error()
	}
	t := local.instant()
	if v.Kind() != KindAbsTime {
		t = t.In(ev.Now.Location()) // for the zone's name
	}
	return String(strftime.Format(format, t))
}

func (ev *evaluator) splitTime(v Value) Value {
	ev.spend(8 * costlySteps)
	ad := &Ad{}
	if v.Kind() == KindRelTime {
		seconds := int64(v.float())
		ad.SetValue("Type", String("RelativeTime"))
		ad.SetValue("Days", Int(seconds/secondsPerDay))
		ad.SetValue("Hours", Int(seconds/3600%24))
		ad.SetValue("Minutes", Int(seconds/60%60))
		ad.SetValue("Seconds", Real(math.Mod(v.float(), 60)))
		return ev.adValue(content{attrs: ad})
	}
	if v = ev.localTime(v); v.Kind() != KindAbsTime {
		return Error()
	}
	t := v.instant()
	ad.SetValue("Type", String("AbsoluteTime"))
	parts := [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), v.ref.zone}
	for i, name := range [...]string{"Year", "Month", "Day", "Hours", "Minutes", "Seconds", "Offset"} {
		ad.SetValue(name, Int(int64(parts[i])))
	}
	return ev.adValue(content{attrs: ad})
}
