package joblog

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
)

// Time returns when the entry was written. One of HTCondor's older form has no year, and gets that of now.
func (h *Heading) Time(now time.Time) time.Time {
	if at, err := time.ParseInLocation("2006/01/02 15:04:05", strconv.Itoa(now.Year())+"/"+h.Stamp, time.Local); err == nil {
		return at
	}
	if at, err := time.Parse(time.DateTime+"Z07:00", h.Stamp); err == nil {
		return at
	}
	at, _ := time.ParseInLocation(time.DateTime, h.Stamp, time.Local) // Zero, for a stamp that is no time.
	return at
}

// Each has the text form, and then the XML one.
var (
	hostDetail    = lazy.Regexp(`host: (\S+)|n="(?:Submit|Execute)Host"><s>([^<]*)`)
	reasonDetail  = lazy.Regexp(`\A[^<\n]*\n\t([^\r\n]*)|n="(?:Hold)?Reason"><s>([^<]*)`)
	codeDetail    = lazy.Regexp(`\tCode (\d+) Subcode|n="HoldReasonCode"><i>(\d+)`)
	subcodeDetail = lazy.Regexp(`\tCode \d+ Subcode (-?\d+)|n="HoldReasonSubCode"><i>(-?\d+)`)
	exitDetail    = lazy.Regexp(`\(return value (\d+)\)|n="ReturnValue"><i>(\d+)`)
	signalDetail  = lazy.Regexp(`\(signal (\d+)\)|n="TerminatedBySignal"><i>(\d+)`)
	memoryDetail  = lazy.Regexp(`(\d+)  -  MemoryUsage|n="MemoryUsage"><i>(\d+)`)
	cpuDetail     = lazy.Regexp(`(Usr [^\n]*)  -  Run Remote Usage|n="RunRemoteUsage"><s>([^<]*)`)
	digits        = lazy.Regexp(`\d+`)
)

func (f *Found) find(pattern *regexp.Regexp) (text string, ok bool) {
	parts := pattern.FindSubmatch(f.Text)
	if parts == nil {
		return "", false
	}
	return string(parts[1]) + html.UnescapeString(string(parts[2])), true
}

func (f *Found) number(pattern *regexp.Regexp) (n int, ok bool) {
	text, _ := f.find(pattern)
	n, err := strconv.Atoi(text)
	return n, err == nil
}

// Detail reads what the entry says of its job's state. Host is the whole address.
func (f *Found) Detail() (detail api.JobLogDetail) {
	switch f.Code {
	case api.LogSubmit, api.LogExecute, api.LogNodeExecute:
		detail.Host, _ = f.find(hostDetail())
	case api.LogAborted, api.LogHeld, api.LogReleased:
		code, _ := f.number(codeDetail())
		detail.Reason, _ = f.find(reasonDetail())
		detail.Reason, detail.HoldCode = strings.TrimSpace(detail.Reason), events.HoldCode(code)
		detail.HoldSubcode, _ = f.number(subcodeDetail())
	case api.LogImageSize:
		memory, _ := f.number(memoryDetail())
		detail.RunUsage.PeakMemory = events.Megabytes(memory)
	case api.LogEvicted, api.LogTerminated:
		if signal, ok := f.number(signalDetail()); ok {
			detail.Exit = &events.Exit{Signal: signal}
		} else if code, ok := f.number(exitDetail()); ok {
			detail.Exit = &events.Exit{Code: code}
		}
		text, _ := f.find(cpuDetail())
		if clocks := digits().FindAllString(text, -1); len(clocks) == 8 {
			detail.RunUsage.UserCPU, detail.RunUsage.SystemCPU = seconds(clocks[:4]), seconds(clocks[4:])
		}
	default:
	}
	return detail
}

// seconds adds up days, hours, minutes and seconds.
func seconds(clock []string) (sum events.Seconds) {
	for i, unit := range []events.Seconds{24 * 60 * 60, 60 * 60, 60, 1} {
		n, _ := strconv.Atoi(clock[i])
		sum += unit * events.Seconds(n)
	}
	return sum
}
