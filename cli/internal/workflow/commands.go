package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/internal/unhonoured"
)

const allNodes = "ALL_NODES"

// command is a keyword of the language.
type command struct {
	// declares says that it brings in names, which lines above it may use too.
	declares bool
	obey     func(*scope, *statement)
}

func commands() map[string]command {
	return map[string]command{
		"JOB":                {true, (*scope).job},
		"FINAL":              {true, (*scope).final},
		"SERVICE":            {true, (*scope).service},
		"SUBDAG":             {true, (*scope).subdag},
		"SPLICE":             {true, (*scope).splice},
		"SUBMIT-DESCRIPTION": {true, (*scope).submitDescription},
		"INCLUDE":            {true, (*scope).includeFile},

		"PARENT":       {obey: (*scope).parent},
		"MAXJOBS":      {obey: (*scope).maxJobs},
		"SET_JOB_ATTR": {obey: (*scope).setJobAttr},
		"ENV":          {obey: (*scope).env},
		"SCRIPT":       {obey: (*scope).script},
		"VARS":         setting(readVars, true),
		"PRE_SKIP":     setting(readPreSkip, true),
		"RETRY":        setting(readRetry, false),
		"ABORT-DAG-ON": setting(readAbort, false),
		"PRIORITY":     setting(readPriority, false),
		"CATEGORY":     setting(readCategory, false),
		"DONE":         setting(readDone, false),

		"CONFIG":           {obey: (*scope).config},
		"DOT":              {obey: (*scope).dot},
		"NODE_STATUS_FILE": {obey: (*scope).nodeStatusFile},
		"JOBSTATE_LOG":     {obey: (*scope).jobStateLog},
		"SAVE_POINT_FILE":  ignored("no save file is written"),

		"REJECT":      {obey: func(_ *scope, s *statement) { s.failf("the file is marked as not to be run") }},
		"WEAK":        refused("give the parent a POST script that exits 0"),
		"TOLERANCE":   refused("give each job a node of its own"),
		"PROVISIONER": refused("make it the parent of the other nodes"),
		"CONNECT":     refused("join the splices with PARENT and CHILD"),
		"PIN_IN":      refused("join the splices with PARENT and CHILD"),
		"PIN_OUT":     refused("join the splices with PARENT and CHILD"),
	}
}

func unknownCommand(keyword string) error {
	return fmt.Errorf("%q is not a command of a DAG file%s", macro.Excerpt(keyword), suggestion(keyword, slices.Sorted(maps.Keys(commands()))))
}

func suggestion(name string, known []string) string {
	if meant := macro.Suggest(name, known); meant != "" {
		return "; did you mean " + meant + "?"
	}
	return ""
}

// ignored is a command that changes nothing that runs.
func ignored(effect string) command {
	return command{obey: func(sc *scope, s *statement) {
		s.rest = ""
		sc.warnOnce(s, effect)
	}}
}

func (sc *scope) warnOnce(s *statement, effect string) {
	if !sc.warned[s.keyword] {
		sc.warned[s.keyword] = true
		sc.Warnings = append(sc.Warnings, fmt.Sprintf("%s: %s is ignored: %s", s.pos, s.keyword, effect))
	}
}

func refused(advice string) command {
	return command{obey: func(_ *scope, s *statement) { s.failf("Roost does not support it; %s", advice) }}
}

// newName takes the name of a node or a splice.
func (sc *scope) newName(s *statement) string {
	name := s.word("the name")
	switch upper := strings.ToUpper(name); {
	case upper == "PARENT" || upper == "CHILD" || upper == allNodes:
		s.failf("%s is a keyword, and cannot be a name", name)
	case strings.Contains(name, "+"):
		s.failf("the name %s has a +, which is kept for the nodes of splices", macro.Excerpt(name))
	case sc.splices[name] != nil:
		s.failf("%s is the name of a splice already", macro.Excerpt(name))
	case sc.byName[sc.prefix+name] != nil:
		s.failf("the node %s is declared already, at %s", macro.Excerpt(name), sc.byName[sc.prefix+name].pos)
	}
	return name
}

func (sc *scope) declare(s *statement) *Node {
	n := &Node{Name: sc.prefix + sc.newName(s), Dir: sc.subdir, pos: s.pos, inline: s.inline}
	if n.inline == nil {
		n.File = s.word("the node's file")
	}
	for more := true; more; {
		switch {
		case s.takes("DIR"):
			n.Dir = within(sc.subdir, s.word("the directory"))
		case s.takes("NOOP"):
			n.Noop = true
		case s.takes("DONE"):
			n.Done = true
		default:
			more = false
		}
	}
	if sc.byName[n.Name] = n; len(sc.byName) > maxNodes {
		s.failf("the workflow is past the limit of %d nodes", maxNodes)
	}
	return n
}

func (sc *scope) job(s *statement) {
	n := sc.declare(s)
	n.Subdag = s.keyword == "SUBDAG"
	sc.own, sc.Nodes = append(sc.own, n), append(sc.Nodes, n)
}

func (sc *scope) subdag(s *statement) {
	if !s.takes("EXTERNAL") {
		s.failf("write SUBDAG EXTERNAL NAME FILE.dag")
	}
	sc.job(s)
}

func (sc *scope) final(s *statement) {
	if sc.spliced {
		s.failf("a splice cannot have a FINAL node")
	} else if sc.Final != nil {
		s.failf("there is one already, at %s", sc.Final.pos)
	}
	if sc.Final = sc.declare(s); sc.Final.Done {
		s.failf("the FINAL node always runs, so it cannot be DONE")
	}
	sc.apart = append(sc.apart, sc.Final)
}

func (sc *scope) submitDescription(s *statement) {
	name := s.word("the name")
	if s.inline == nil {
		s.failf("write SUBMIT-DESCRIPTION NAME {, then its lines, then }")
	} else if earlier := sc.descriptions[name]; earlier != nil {
		s.failf("%s is declared already, at %s", macro.Excerpt(name), earlier.pos)
	}
	sc.descriptions[name] = s.inline
}

func (sc *scope) includeFile(s *statement) {
	if path := s.word("the file"); s.end() == nil {
		s.err = sc.include(path)
	}
}

func (sc *scope) splice(s *statement) {
	name, path := sc.newName(s), s.word("the file")
	inner := &scope{reader: sc.reader, prefix: sc.prefix + name + "+", subdir: sc.subdir, spliced: true}
	if s.takes("DIR") {
		inner.subdir = within(sc.subdir, s.word("the directory"))
	}
	before, ends := len(sc.Nodes), new(splice)
	if s.end() == nil {
		s.err = inner.read(path)
	}
	for _, n := range sc.Nodes[before:] {
		if len(n.in) == 0 {
			ends.first = append(ends.first, n)
		}
		if len(n.out) == 0 {
			ends.last = append(ends.last, n)
		}
	}
	if sc.splices[name] = ends; len(sc.Nodes) == before {
		// What comes after it would otherwise not wait for what comes before.
		s.failf("%s has no node", path)
	} else if s.err == nil && (len(ends.first) == 0 || len(ends.last) == 0) {
		s.err = sc.refuseCycles()
	}
}

// node returns nil, and fails the statement, if there is no such node.
func (sc *scope) node(s *statement, name string) *Node {
	n := sc.byName[sc.prefix+name]
	switch {
	case n != nil || s.err != nil:
	case sc.splices[name] != nil:
		s.failf("%s is a splice, and only PARENT and CHILD take those", macro.Excerpt(name))
	case strings.HasPrefix(name, "#"):
		s.failf("a comment needs a line of its own")
	default:
		const mostCompared = 1000
		var known []string
		for _, own := range sc.own[:min(len(sc.own), mostCompared)] {
			known = append(known, strings.TrimPrefix(own.Name, sc.prefix))
		}
		s.failf("unknown node %q%s", macro.Excerpt(name), suggestion(name, known))
	}
	return n
}

func (sc *scope) parent(s *statement) {
	l := &link{pos: s.pos}
	for s.err == nil && s.rest != "" && !s.takes("CHILD") {
		l.parents = append(l.parents, sc.ends(s).last...)
	}
	for s.err == nil && s.rest != "" {
		l.children = append(l.children, sc.ends(s).first...)
	}
	if len(l.parents) == 0 || len(l.children) == 0 {
		s.failf("write PARENT NAME… CHILD NAME…")
	}
	for _, n := range l.parents {
		n.out = append(n.out, l)
	}
	for _, n := range l.children {
		n.in = append(n.in, l)
	}
}

// ends takes the name of a splice, or of a node, which is both of its own ends.
func (sc *scope) ends(s *statement) splice {
	name := s.word("the name")
	if ends := sc.splices[name]; ends != nil && sc.spend(s, len(ends.first)+len(ends.last)) {
		return *ends
	}
	n := sc.node(s, name)
	if n != nil && n == sc.Final {
		s.failf("%s is the FINAL node, which runs after all others", name)
	} else if n != nil && n.Service {
		s.failf("%s is a SERVICE node, which runs beside all others", name)
	}
	if !sc.spend(s, 1) {
		return splice{}
	}
	return splice{[]*Node{n}, []*Node{n}}
}

// category takes a name that is the scope's own, unless it starts with a plus.
func (sc *scope) category(s *statement) string {
	name := s.word("the category")
	if strings.HasPrefix(name, "+") || !sc.spliced {
		return name
	}
	return sc.prefix + name
}

func (sc *scope) maxJobs(s *statement) {
	category := sc.category(s)
	sc.MaxJobs[category] = s.number("the limit", 1, largest)
}

func (sc *scope) setJobAttr(s *statement) {
	name, value, _ := strings.Cut(s.rest, "=")
	if _, err := classad.Parse(value); err != nil {
		s.failf("write NAME = EXPRESSION: %w", err)
	}
	if c, asks := unhonoured.Attribute(strings.TrimSpace(name), value); asks && c.Refused {
		s.failf("%s: %s", c.Attribute, c.Objection())
	} else if asks {
		sc.Warnings = append(sc.Warnings, fmt.Sprintf("%s: %s: %s", s.pos, c.Attribute, c.Objection()))
	}
	sc.Attributes[strings.TrimSpace(name)], s.rest = events.Expression(strings.TrimSpace(value)), ""
}
