package submitfile

import (
	"cmp"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/internal/unhonoured"
)

// attributePrefix starts the macro that "+Name" defines.
const attributePrefix = "MY."

func isAttributeName(name string) bool {
	return macro.IsName(name) && !strings.ContainsAny(name, "./") && (name[0] < '0' || name[0] > '9')
}

// setAttribute passes the new value of a +Name on to the job.
func (j *job) setAttribute(b *binding) error {
	if j.requestsReadAttributes {
		j.commands["request_cpus"].rule.stale = true
	}
	if b.from == nil {
		j.attributes.remove(b.name)
		return nil
	}
	expression, err := parseExpression(cmp.Or(b.value, "undefined"))
	if err != nil {
		return b.fault(err)
	}
	if c, asks := unhonoured.Attribute(b.name, b.value); asks {
		if err := j.object(b, c); err != nil {
			return err
		}
	}
	j.attributes.set(b.name, expression)
	return nil
}
