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

// resumes reports whether the workflow takes up where its last run ended.
func (s *settings) resumes() bool { return s.autoRescue && s.maxRescue > 0 }

// rescue applies the rescue file with a number, or for 0 the newest, and returns its name if there is one.
func (g *Graph) rescue(dir, file string, number int) (string, error) {
	if number == 0 {
		numbers, err := rescues(within(dir, file))
		if len(numbers) == 0 || !g.settings.resumes() {
			return "", err
		}
		number = slices.Max(numbers)
	}
	name := rescueName(file, number)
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
		case n == nil || n == g.Final || n.Service:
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

// writeRescue writes the next rescue file, whole or not at all, and returns its name. The one with the highest number is replaced.
func writeRescue(file string, highest int, summary string, done []string) (string, error) {
	if highest == 0 {
		return "", errors.New("DAGMAN_MAX_RESCUE_NUM is 0")
	}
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
	newest := slices.Max(append(numbers, 0))
	name := rescueName(file, max(newest, min(newest+1, highest)))
	return name, renameio.WriteFile(name, []byte(text.String()), 0o666, renameio.WithTempDir(filepath.Dir(name)))
}

// retireRescues renames the rescue files past a number to NAME.old, so that they no longer count.
func retireRescues(file string, past int) error {
	numbers, err := rescues(file)
	for _, n := range numbers {
		if n > past {
			err = errors.Join(err, os.Rename(rescueName(file, n), rescueName(file, n)+".old"))
		}
	}
	return err
}
