package workflow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// dotFile is what a DOT line asks for.
type dotFile struct {
	path, include string
	// update draws it again as the nodes go on, and numbered gives each drawing a file of its own.
	update, numbered bool
	// number is the first that may be free.
	number int
}

func (sc *scope) dot(s *statement) {
	file := &dotFile{path: s.word("the file")}
	for more := true; more; {
		switch {
		case s.takes("UPDATE"):
			file.update = true
		case s.takes("DONT-UPDATE"):
			file.update = false
		case s.takes("OVERWRITE"):
			file.numbered = false
		case s.takes("DONT-OVERWRITE"):
			file.numbered = true
		case s.takes("INCLUDE"):
			file.include = s.word("the file to include")
		default:
			more = false
		}
	}
	if sc.firstOfItsKind(s, sc.dotFile != nil) {
		sc.dotFile = file
	}
}

func (f *dotFile) nextPath() string {
	for f.numbered {
		path := fmt.Sprintf("%s.%d", f.path, f.number)
		f.number++
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
	return f.path
}

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func dotString(text string) string { return `"` + dotEscaper.Replace(text) + `"` }

func (r *runner) writeDot(context.Context) (problem error) {
	var text bytes.Buffer
	fmt.Fprintf(&text, "digraph DAG {\n    label=\"DAGMan Job status at %s\";\n\n", time.Now().Format(time.ANSIC))
	if path := r.dotFile.include; path != "" {
		var included []byte
		included, problem = os.ReadFile(path)
		fmt.Fprintf(&text, "%s\n", bytes.TrimPrefix(included, []byte("\uFEFF")))
	}
	looks := map[stage]string{
		stagePre: `ellipse label="%s (Pre)" style=dotted`, stageQueued: `ellipse label="%s (R)" peripheries=2`,
		stagePost: `ellipse label="%s (Post)" style=dotted`, stageDone: `ellipse label="%s (Done)" style=bold`, stageFailed: `box label="%s (E)"`,
	}
	for _, n := range r.counted() {
		look, special := looks[r.stageOf(n)]
		if !special {
			look = `ellipse label="%s (I)"`
		}
		fmt.Fprintf(&text, "    %s [shape="+look+"];\n", dotString(n.Name), dotEscaper.Replace(n.Name))
	}
	text.WriteString("\n")
	r.writeArrows(&text)
	text.WriteString("}\n")
	return errors.Join(problem, replace(r.dotFile.nextPath(), text.Bytes()))
}

func (g *Graph) writeArrows(text *bytes.Buffer) {
	// A line with more arrows than this goes through a point, so that it costs the sum of its ends and not their product.
	const mostArrows = 100
	arrow := func(from, to string) { fmt.Fprintf(text, "    %s -> %s;\n", dotString(from), dotString(to)) }
	points := map[*link]string{}
	for _, n := range g.Nodes {
		for _, l := range n.out {
			from := n.Name
			if len(l.parents) > 1 && len(l.children) > 1 && len(l.parents)*len(l.children) > mostArrows {
				if point, drawn := points[l]; drawn {
					arrow(from, point)
					continue
				}
				points[l] = fmt.Sprintf("+%d", len(points)) // No node's name starts so.
				fmt.Fprintf(text, "    %s [shape=point];\n", dotString(points[l]))
				arrow(from, points[l])
				from = points[l]
			}
			for _, child := range l.children {
				arrow(from, child.Name)
			}
		}
	}
}
