package workflow

import (
	"maps"
	"strings"

	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/internal/macro"
)

// usualVariables are those that DAGMan takes unasked. The pool stores a job's
// environment for good, so it gets no more of the submitter's than it needs.
const usualVariables = "CONDOR_CONFIG _CONDOR_* PATH PYTHONPATH PERL* PEGASUS_* TZ HOME USER LANG LC_ALL"

// environment returns that of the workflow's own job.
func (g *Graph) environment(environ []string, options Options) map[string]string {
	variables := map[string]string{}
	for _, getenv := range append([]string{usualVariables, options.Getenv}, g.getenv...) {
		maps.Copy(variables, submitfile.Getenv(getenv, environ))
	}
	maps.Copy(variables, g.Environment)
	maps.Copy(variables, options.Variables)
	return variables
}

func (sc *scope) env(s *statement) {
	switch {
	case s.takes("GET"):
		if sc.getenv = append(sc.getenv, s.rest); s.rest == "" {
			s.failf("name the variables")
		}
	case s.takes("SET"):
		for pair := range strings.SplitSeq(strings.TrimSuffix(s.rest, ";"), ";") {
			name, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
			if sc.Environment[name] = value; !ok || !macro.IsName(name) {
				s.failf("%q is not NAME=VALUE", macro.Excerpt(pair))
			} else if setting, ok := settingIn(name); ok {
				if _, err := new(settings).set(setting, value); err != nil {
					s.failf("%w", err)
				}
			}
		}
	default:
		s.failf("write ENV GET NAME… or ENV SET NAME=VALUE;…")
	}
	s.rest = ""
}
