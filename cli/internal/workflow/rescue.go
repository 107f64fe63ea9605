package workflow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

const rescueSuffix = ".rescue"

func rescueName(file string, number int) string {
	return fmt.Sprintf("%s%s%03d", file, rescueSuffix, number)
}

// rescues returns the numbers of a workflow's rescue files, in order.
func rescues(path string) (numbers []int, err error) {
	dir, base := filepath.Split(path)
	entries, err := os.ReadDir(dir + ".")
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	for _, entry := range entries {
		n, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), base+rescueSuffix))
		if err == nil && entry.Name() == rescueName(base, n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// rescue applies the newest rescue file and returns its name, if there is one.
func (g *Graph) rescue(dir, file string) (string, error) {
	numbers, err := rescues(within(dir, file))
	if len(numbers) == 0 {
		return "", err
	}
	name := rescueName(file, slices.Max(numbers))
	f, err := newReader(dir, g).load(name)
	if err != nil {
		return "", err
	}
	for _, s := range f.statements {
		node := s.word("the node")
		switch n := g.byName[node]; {
		case s.keyword == "RETRY": // DAGMan writes these. Retries start afresh.
			continue
		case s.keyword != "DONE":
			s.failf("a rescue file has only DONE lines")
		case n == nil || n == g.Final:
			g.Warnings = append(g.Warnings, fmt.Sprintf("%s: the workflow no longer has the node %s", s.pos, node))
		default:
			n.Done = true
		}
		if err := s.end(); err != nil {
			return "", err
		}
	}
	return name, nil
}

// writeRescue writes the next rescue file, whole or not at all, and returns its name.
func writeRescue(file, summary string, done []string) (string, error) {
	numbers, err := rescues(file)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n# The next submission skips these nodes, unless it is forced.\n", summary)
	for _, node := range done {
		if len(strings.Fields(node)) > 1 {
			node = `"` + node + `"`
		}
		text.WriteString("DONE " + node + "\n")
	}
	name := rescueName(file, slices.Max(append(numbers, 0))+1)
	return name, renameio.WriteFile(name, []byte(text.String()), 0o666, renameio.WithTempDir(filepath.Dir(name)))
}

// retireRescues renames the rescue files to NAME.old, so that they no longer count.
func retireRescues(file string) error {
	numbers, err := rescues(file)
	for _, n := range numbers {
		err = errors.Join(err, os.Rename(rescueName(file, n), rescueName(file, n)+".old"))
	}
	return err
}
