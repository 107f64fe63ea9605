package classad

import (
	"fmt"
	"math"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// The range of times: years 1 to 9999, and intervals no longer than that.
const (
	firstSecond = -62135596800 + secondsPerDay
	lastSecond  = 253402300799 - secondsPerDay
)

func absTime(seconds, zone float64) Value {
	if seconds >= firstSecond && seconds <= lastSecond && math.Abs(zone) < secondsPerDay {
		return Value{ref: &content{kind: KindAbsTime, zone: int(zone)}, bits: int64(seconds)}
	}
	return Error()
}

func relTime(seconds float64) Value {
	if math.Abs(seconds) <= lastSecond-firstSecond {
		return Value{ref: &scalars[KindRelTime], bits: Real(seconds).bits}
	}
	return Error()
}

func (v Value) instant() time.Time { return time.Unix(v.bits, 0).In(time.FixedZone("", v.ref.zone)) }

func absTimeText(v Value) string { return v.instant().Format("2006-01-02T15:04:05-07:00") }

func relTimeText(v Value) string {
	millis := int64(math.Round(math.Abs(v.float()) * 1000))
	text := intervalText(millis / 1000)
	if millis%1000 != 0 {
		text += fmt.Sprintf(".%03d", millis%1000)
	}
	if v.float() < 0 && millis > 0 {
		return "-" + text
	}
	return text
}

// intervalText writes days+hh:mm:ss, without the leading parts that are zero.
func intervalText(s int64) string {
	abs := func(n int64) int64 { return max(n, -n) }
	days, hours, minutes, seconds := s/secondsPerDay, s/3600%24, s/60%60, s%60
	switch {
	case days != 0:
		return fmt.Sprintf("%d+%02d:%02d:%02d", days, abs(hours), abs(minutes), abs(seconds))
	case hours != 0:
		return fmt.Sprintf("%d:%02d:%02d", hours, abs(minutes), abs(seconds))
	case minutes != 0:
		return fmt.Sprintf("%d:%02d", minutes, abs(seconds))
	}
	return Int(seconds).String()
}

// timeArithmetic computes an arithmetic operator whose operands are not both numbers.
func timeArithmetic(op operator, a, b Value) Value {
	if b.Kind() == KindAbsTime && op == opAdd || b.Kind() == KindRelTime && op == opMul {
		a, b = b, a
	}
	result := realArithmetic(op, a.number(), b.number())
	shifts := (op == opAdd || op == opSub) && b.Kind() == KindRelTime
	scales := (op == opMul || op == opDiv) && (b.Kind() == KindInt || b.Kind() == KindReal)
	switch {
	case result.Kind() != KindReal:
		return result
	case a.Kind() == KindAbsTime && shifts:
		return absTime(result.float(), float64(a.ref.zone))
	case a.Kind() == KindRelTime && (shifts || scales), a.Kind() == KindAbsTime && b.Kind() == KindAbsTime && op == opSub:
		return relTime(result.float())
	}
	return Error()
}
