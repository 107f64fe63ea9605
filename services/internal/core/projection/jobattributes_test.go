package projection

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
)

// The pool refuses a job that brings a standard attribute, with no word of the
// file or the line. So the parser must have dealt with each of them.
func TestSubmitFilePassesOnNoAttributeThatThePoolRefuses(t *testing.T) {
	options := submitfile.Options{Dir: t.TempDir()}
	for _, standard := range standardAttributes {
		parsed := false
		for _, value := range []string{"5", `"x"`, `"a=b"`, "true", `"UTC"`, `"file:///a"`, `"ON_EXIT"`, `"ALWAYS"`} {
			text := "executable = /bin/true\n+" + standard.name + " = " + value + "\nqueue\n"
			submission, err := submitfile.Parse("job.sub", strings.NewReader(text), options)
			if err != nil {
				continue
			}
			parsed = true
			for _, spec := range append([]events.JobSpec{submission.Cluster.Common}, submission.Cluster.Jobs...) {
				for name := range spec.Attributes {
					if IsStandardAttribute(name) {
						t.Errorf("+%s = %s gives the attribute %s", standard.name, value, name)
					}
				}
			}
		}
		if !parsed {
			t.Errorf("+%s takes no value", standard.name)
		}
	}
}
