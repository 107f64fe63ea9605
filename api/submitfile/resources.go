package submitfile

import (
	"errors"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	requestPrefix     = "request_"
	maxCustomRequests = 64
)

// bindCustomRequest makes a command of a request_<name> line, unless it is
// plainly something else: a slip for a standard request, or a macro with a word in it.
func (j *job) bindCustomRequest(d *macro.Def) (s spelling, ok bool) {
	lower := strings.ToLower(d.Name)
	name, isRequest := strings.CutPrefix(lower, requestPrefix)
	if !isRequest || !isAttributeName(name) || name == "cpu" || name == "gpu" || len(j.customRequests) == maxCustomRequests {
		return s, false
	}
	_, isQuantity, err := parseQuantity(d.Raw, counted)
	computed := d.Raw == "" || strings.ContainsAny(d.Raw, "$(*") || strings.HasPrefix(strings.ToLower(d.Raw), "request")
	if isQuantity && err != nil || !isQuantity && !computed {
		return s, false
	}
	var standard []string
	for _, r := range events.StandardResources() {
		standard = append(standard, r.Command())
	}
	// TPUs and the like are a letter away from CPUs.
	if meant := macro.Suggest(lower, standard); meant != "" && !strings.Contains(name, "pu") {
		j.warnings.add(lower, d.Pos, "%s asks for a resource called %s; did you mean %s?", shownName(d), name, meant)
	}
	s = spelling{&binding{command: command{name: lower, field: events.FieldNamed("resources")}, rule: j.commands["request_cpus"].rule}, 1}
	j.commands[lower], j.spellings[lower] = s.binding, s
	j.customRequests = append(j.customRequests, events.ResourceName(name))
	return s, true
}

func (s *requestScope) addCustomRequests() error {
	for _, name := range s.job.customRequests {
		command := name.Row().Command()
		r, err := s.request(command, s.job.value(command), counted)
		if err == nil && r.expr != "" {
			err = s.job.fault(command, errors.New("must be a number that is known when the job is submitted"))
		}
		if err != nil {
			return err
		}
		s.amounts = s.amounts.With(name, r.amount)
	}
	return nil
}
