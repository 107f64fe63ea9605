package submitfile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// matching returns the paths that a pattern matches, as the shell would: in
// order, and without hidden files unless the pattern asks for them. As in
// HTCondor, a directory ends in a slash.
func (d *disk) matching(pattern string, keep fileKind) ([]string, error) {
	found := []string{""}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		var next []string
		for _, dir := range found {
			names, err := d.namesLike(dir, strings.TrimSuffix(part, "/"))
			if err != nil {
				return nil, fmt.Errorf("%q: %w", macro.Excerpt(pattern), err)
			}
			for _, name := range names {
				next = append(next, dir+name+part[len(strings.TrimSuffix(part, "/")):])
			}
			if len(next) > maxJobs {
				return nil, errTooManyJobs
			}
		}
		found = next
	}
	kept := found[:0]
	for _, name := range found {
		switch info, err := d.stat(name); {
		case err != nil:
		case info.IsDir() && keep != onlyFiles:
			kept = append(kept, strings.TrimSuffix(name, "/")+"/")
		case !info.IsDir() && keep != onlyDirs && !strings.HasSuffix(name, "/"):
			kept = append(kept, name)
		}
	}
	slices.Sort(kept)
	return kept, nil
}

func (d *disk) namesLike(dir, pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, `*?[\`) {
		return []string{pattern}, nil
	}
	pattern = strings.ReplaceAll(pattern, "[!", "[^")
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(d.namesIn(dir), func(name string) bool {
		matches, _ := path.Match(pattern, name)
		return !matches || name[0] == '.' && pattern[0] != '.'
	}), nil
}

// namesIn lists a directory. What is none, or cannot be read, has no names.
func (d *disk) namesIn(dir string) []string {
	if info, err := d.stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	file, err := d.open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	return names
}
