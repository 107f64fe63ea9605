package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

func hasHeading(page, anchor string) bool {
	dropped := regexp.MustCompile(`[^\w -]`)
	return slices.ContainsFunc(regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1), func(heading []string) bool {
		return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	})
}

func TestManualHasNoBrokenLinkOrLostPage(t *testing.T) {
	readme := filepath.Join(need.Checkout(), "README.md")
	pages := pool.Must(filepath.Glob(filepath.Join(need.Checkout(), "docs", "*.md"))).Or(t)
	link, code := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`), regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for _, page := range append(pages, readme, filepath.Join(need.Checkout(), "CONTRIBUTING.md"), filepath.Join(need.Checkout(), "CHANGELOG.md")) {
		text := code.ReplaceAllString(string(pool.Must(os.ReadFile(page)).Or(t)), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", filepath.Base(page), match[1])
			} else if match[2] != "" && !hasHeading(string(pool.Must(os.ReadFile(target)).Or(t)), match[2]) {
				t.Errorf("%s links to %s#%s, which has no such heading", filepath.Base(page), match[1], match[2])
			}
		}
	}
	index := string(pool.Must(os.ReadFile(readme)).Or(t))
	for _, page := range pages {
		if !strings.Contains(index, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not link to %s", filepath.Base(page))
		}
	}
}
