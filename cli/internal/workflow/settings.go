package workflow

import (
	"math"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/macro"
)

const (
	largest = math.MaxInt32
	// maxExit is the highest exit code that a process can have.
	maxExit = 255
)

// setting is a command that names a node, or ALL_NODES. read takes the words
// that follow, and returns what they do to each node.
func setting(read func(*scope, *statement) func(*Node), suitsFinal bool) command {
	return command{obey: func(sc *scope, s *statement) {
		nodes := sc.own
		if !s.takes(allNodes) {
			nodes = []*Node{sc.node(s, s.word("the node"))}
			if nodes[0] == sc.Final && !suitsFinal {
				s.failf("it does not apply to the FINAL node")
			} else if nodes[0] != nil && nodes[0].Service && s.keyword != "VARS" && s.keyword != "PRIORITY" {
				s.failf("it does not apply to a SERVICE node")
			}
		}
		cost := len(nodes) * (1 + strings.Count(s.rest, "="))
		if set := read(sc, s); sc.spend(s, cost) {
			for _, n := range nodes {
				set(n)
			}
		}
	}}
}

func readDone(*scope, *statement) func(*Node) { return func(n *Node) { n.Done = true } }

func readCategory(sc *scope, s *statement) func(*Node) {
	category := sc.category(s)
	return func(n *Node) { n.Category = category }
}

func readPriority(_ *scope, s *statement) func(*Node) {
	priority := s.number("the priority", -largest, largest)
	return func(n *Node) { n.Priority = priority }
}

func readPreSkip(_ *scope, s *statement) func(*Node) {
	code := s.number("the exit code", 1, maxExit)
	return func(n *Node) { n.preSkip = &code }
}

func readRetry(_ *scope, s *statement) func(*Node) {
	retries := s.number("the number of retries", 0, largest)
	var unless *int
	if s.takes("UNLESS-EXIT") {
		unless = new(s.number("the exit value", -largest, maxExit))
	}
	return func(n *Node) { n.Retries, n.unlessExit = retries, unless }
}

func readAbort(_ *scope, s *statement) func(*Node) {
	rule := &abortRule{on: s.number("the exit value", -largest, maxExit)}
	if rule.exit = rule.on; s.takes("RETURN") {
		rule.exit = s.number("the value to return", 0, maxExit)
	} else if rule.on < 0 {
		rule.exit = 1
	}
	return func(n *Node) { n.abort = rule }
}

func readVars(_ *scope, s *statement) func(*Node) {
	var where placement
	if s.takes("APPEND") {
		where = appended
	} else if s.takes("PREPEND") {
		where = prepended
	}
	variables := []variable{{takeVariable(s), where}}
	for s.err == nil && s.rest != "" && s.rest[0] != '#' {
		variables = append(variables, variable{takeVariable(s), where})
	}
	return func(n *Node) { n.variables = append(n.variables, variables...) }
}

// takeVariable turns name="value" into a line of a submit file.
func takeVariable(s *statement) string {
	name, rest, _ := strings.Cut(s.rest, "=")
	name = strings.TrimSpace(name)
	rest, quoted := strings.CutPrefix(strings.TrimSpace(rest), `"`)
	if !quoted || !macro.IsName(strings.TrimPrefix(name, "+")) {
		s.failf(`write name="value", with straight double quotes, in place of %q`, macro.Excerpt(s.rest))
	} else if strings.EqualFold(name, "queue") {
		s.failf("a variable cannot be named queue")
	}
	var value strings.Builder
	for i := 0; i < len(rest); i++ {
		if rest[i] == '"' {
			s.rest = strings.TrimSpace(rest[i+1:])
			return definition(name, value.String())
		}
		if strings.HasPrefix(rest[i:], `\"`) || strings.HasPrefix(rest[i:], `\\`) {
			i++
		}
		value.WriteByte(rest[i])
	}
	s.failf("the value of %s lacks its closing quote", macro.Excerpt(name))
	return ""
}

// definition keeps a backslash at the end of a value from continuing the line.
func definition(name, value string) string {
	if strings.HasSuffix(strings.TrimSpace(value), `\`) {
		value += "$(DAG_NOTHING:)"
	}
	return name + " = " + value
}

func (sc *scope) script(s *statement) {
	program := new(script)
	if s.takes("DEFER") {
		program.deferOn = s.number("the exit code", 1, maxExit)
		program.pause = new(time.Duration(s.number("the number of seconds", 0, largest)) * time.Second)
	}
	if s.takes("DEBUG") {
		program.debugFile, program.debugStreams = s.word("the file"), strings.ToUpper(s.word("STDOUT, STDERR or ALL"))
		if streams := program.debugStreams; streams != "STDOUT" && streams != "STDERR" && streams != "ALL" {
			s.failf("write DEBUG FILE and then STDOUT, STDERR or ALL")
		}
	}
	set := func(n *Node) { n.post = program }
	if s.takes("PRE") {
		set = func(n *Node) { n.pre = program }
	} else if !s.takes("POST") {
		s.failf("Roost runs PRE and POST scripts, and no others; write SCRIPT PRE|POST NODE PROGRAM [ARGUMENTS]")
	}
	setting(func(_ *scope, s *statement) func(*Node) {
		program.words = []string{s.word("the program")}
		// As in DAGMan, quotes in the arguments are text.
		program.words, s.rest = append(program.words, strings.Fields(s.rest)...), ""
		return set
	}, true).obey(sc, s)
}
