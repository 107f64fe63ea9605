package joblog

import (
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
)

// xmlEscaper leaves quotes alone, as HTCondor does, and replaces the two characters that XML forbids.
var xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\uFFFE", "\uFFFD", "\uFFFF", "\uFFFD")

// EscapeXML makes a user's text the content of an element, on one line.
func EscapeXML(text string) string { return xmlEscaper.Replace(table.Clean(text)) }

// xmlAd is a ClassAd in XML, as it is being written.
type xmlAd []byte

func (a *xmlAd) add(name, element string) {
	*a = fmt.Appendf(*a, "    <a n=%q>%s</a>\n", name, element)
}

func (a *xmlAd) text(name, text string) {
	if text != "" {
		a.add(name, "<s>"+EscapeXML(text)+"</s>")
	}
}

func (a *xmlAd) integer(name string, n int) { a.add(name, fmt.Sprintf("<i>%d</i>", n)) }

func (a *xmlAd) truth(name string, b bool) { a.add(name, fmt.Sprintf(`<b v="%.1s"/>`, fmt.Sprint(b))) }

func formatXML(to []byte, e *api.JobLogEntry) []byte {
	a := xmlAd(append(to, "<c>\n"...))
	a.text("MyType", typeNames[e.Code]+"Event")
	a.integer("EventTypeNumber", int(e.Code))
	a.text("EventTime", strings.Replace(stamp(e), " ", "T", 1))
	a.integer("Cluster", int(e.Job.Cluster))
	a.integer("Proc", e.Job.Proc)
	a.integer("Subproc", 0)
	a.detail(e)
	if e.Code == api.LogNodeExecute || e.Code == api.LogNodeTerminated {
		a.integer("Node", e.Node)
	}
	return append(a, "</c>\n"...)
}

var typeNames = map[api.JobLogCode]string{
	api.LogSubmit: "Submit", api.LogExecute: "Execute", api.LogEvicted: "JobEvicted", api.LogTerminated: "JobTerminated",
	api.LogAborted: "JobAborted", api.LogSuspended: "JobSuspended", api.LogUnsuspended: "JobUnsuspended", api.LogHeld: "JobHeld",
	api.LogReleased: "JobRelease", api.LogNodeExecute: "NodeExecute", api.LogNodeTerminated: "NodeTerminated",
	api.LogImageSize: "JobImageSize",
}

func (a *xmlAd) detail(e *api.JobLogEntry) {
	switch e.Code {
	case api.LogSubmit:
		a.text("SubmitHost", address(e))
	case api.LogExecute, api.LogNodeExecute:
		a.text("ExecuteHost", address(e))
		a.text("SlotName", string(e.Slot))
	case api.LogEvicted:
		a.truth("Checkpointed", false)
		a.truth("TerminatedAndRequeued", e.Exit != nil)
		a.end(e)
	case api.LogTerminated, api.LogNodeTerminated:
		a.end(e)
		a.usage("Total", "Total", e.TotalUsage)
	case api.LogAborted, api.LogReleased:
		a.text("Reason", e.Reason)
	case api.LogHeld:
		a.text("HoldReason", e.Reason)
		a.integer("HoldReasonCode", int(e.HoldCode))
		a.integer("HoldReasonSubCode", e.HoldSubcode)
	case api.LogImageSize:
		a.integer("Size", int(e.RunUsage.PeakMemory)<<10)
		a.integer("MemoryUsage", int(e.RunUsage.PeakMemory))
		a.integer("ResidentSetSize", int(e.RunUsage.PeakMemory)<<10)
	case api.LogSuspended:
		a.integer("NumberOfPIDs", 1)
	case api.LogUnsuspended:
	}
}

func (a *xmlAd) end(e *api.JobLogEntry) {
	a.truth("TerminatedNormally", e.Exit != nil && e.Exit.Signal == 0)
	if e.Exit != nil && e.Exit.Signal != 0 {
		a.integer("TerminatedBySignal", e.Exit.Signal)
	} else if e.Exit != nil {
		a.integer("ReturnValue", e.Exit.Code)
	}
	a.usage("Run", "", e.RunUsage)
	a.resources(e)
}

func (a *xmlAd) usage(ofTimes, ofBytes string, usage events.Usage) {
	a.text(ofTimes+"RemoteUsage", cpuTimes(usage))
	a.text(ofTimes+"LocalUsage", cpuTimes(events.Usage{}))
	a.add(ofBytes+"SentBytes", fmt.Sprintf("<r>%d.0</r>", usage.BytesSent))
	a.add(ofBytes+"ReceivedBytes", fmt.Sprintf("<r>%d.0</r>", usage.BytesReceived))
}
