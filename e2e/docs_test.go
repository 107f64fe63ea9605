package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

func TestManualHasNoBrokenLinkOrLostPage(t *testing.T) {
	readme := filepath.Join(need.Checkout(), "README.md")
	pages := pool.Must(filepath.Glob(filepath.Join(need.Checkout(), "docs", "*.md"))).Or(t)
	link, code := regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`), regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for _, page := range append(pages, readme, filepath.Join(need.Checkout(), "CONTRIBUTING.md"), filepath.Join(need.Checkout(), "CHANGELOG.md")) {
		text := code.ReplaceAllString(string(pool.Must(os.ReadFile(page)).Or(t)), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s links to %s, which is not there", filepath.Base(page), match[1])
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
