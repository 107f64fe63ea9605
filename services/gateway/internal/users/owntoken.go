package users

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/access"
)

const tokenVariable = "ROOST_TOKEN"

// dropOwnToken takes the caller's token out of the jobs' environments, where a
// client that copies its whole environment puts it. The log and its backups
// would keep it for good. It returns a warning if there was one.
func dropOwnToken(caller *access.Caller, spec *api.ClusterSpec) (warning string) {
	drop := func(environment map[string]string) {
		if token, set := environment[tokenVariable]; set && caller.HasToken(token) {
			delete(environment, tokenVariable)
			warning = "the jobs do not get your ROOST_TOKEN, which the pool would store; api_access gives each a token of its own"
		}
	}
	drop(spec.Common.Environment)
	for i := range spec.Jobs {
		drop(spec.Jobs[i].Environment)
	}
	return warning
}
