package eventlog

import (
	"net/http"
	"strings"

	"github.com/roost-sched/roost/events"
)

// firstVocabulary is the event types of the first release, whose SDK does not say what it knows.
const firstVocabulary = "claim.activated,claim.deactivated,claim.released,config.changed,controller.elected,factor.set,host.absent," +
	"host.drained,host.joined,host.removed,host.returned,host.undrained,job.completed,job.dismissed,job.edited,job.held," +
	"job.released,job.removed,job.requeued,job.resumed,job.submitted,job.suspended,job.vacating,joblog.failed," +
	"joblog.written,limit.set,node.exited,reservation.ended,reservation.made,slot.claimed,slot.matched,slot.refused," +
	"token.issued,token.revoked"

// wantedTypes returns the types that a reader gets, or nil for all. One that
// names none gets only those that it knows, as it would stop at another.
func wantedTypes(in *eventsInput, request *http.Request) map[events.Type]bool {
	var wanted map[events.Type]bool
	add := func(name events.Type) {
		if wanted == nil {
			wanted = map[events.Type]bool{}
		}
		wanted[name] = true
	}
	known := in.Known
	if known == "" && request.UserAgent() == "roost" {
		known = firstVocabulary
	}
	for _, name := range in.Types {
		add(events.Type(name.Value))
	}
	if wanted == nil && known != "" {
		for name := range strings.SplitSeq(known, ",") {
			add(events.Type(strings.TrimSpace(name)))
		}
	}
	return wanted
}
