package policy

import "github.com/roost-sched/roost/services/internal/core/policy/index"

// assignInOneGroup puts a gang in the first ParallelSchedulingGroup, in the order of the offers, that has room for all of it.
func (ps *pass) assignInOneGroup(q *index.Queue, offers []offer, byRank bool) []placement {
	if byRank {
		ps.sortByRank(q, 0, offers)
	}
	var names []string
	groups := map[string][]offer{}
	for _, o := range offers {
		name := o.slot.Host.Class.Group
		if name != "" && groups[name] == nil {
			names = append(names, name)
		}
		groups[name] = append(groups[name], o)
	}
	for _, name := range names {
		if places := ps.assignAnywhere(q, groups[name], byRank); places != nil {
			return places
		}
	}
	return nil
}
