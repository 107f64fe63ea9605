package projection

import (
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/fieldad"
)

// specAttributes derives attributes from the table of job fields.
func specAttributes() (attributes []attribute) {
	for f := range events.Fields() {
		for name := range strings.FieldsSeq(f.Attributes) {
			if name == "DeferralTime" {
				attributes = append(attributes, date(name, func(ad *JobAd) time.Time { return ad.record.DueAt(ad.spec) }))
				continue
			}
			attributes = append(attributes, attribute{name, func(ad *JobAd) (classad.Value, events.Expression) {
				value, expression := fieldad.Attribute(f, name, ad.spec)
				if text, isText := value.Text(); isText && f.Macros {
					return ad.expanded(text)
				}
				return value, expression
			}})
		}
	}
	return attributes
}

// requestPrefix starts the attribute that has a job's request for a resource.
const requestPrefix = "request"

// customRequest gives attributes such as RequestFpga.
func (ad *JobAd) customRequest(name classad.Name) (classad.Value, bool) {
	resource, isRequest := strings.CutPrefix(string(name), requestPrefix)
	if !isRequest {
		return classad.Value{}, false
	}
	amount, ok := ad.spec.Resources[events.ResourceName(resource)]
	return classad.Int(amount), ok
}
