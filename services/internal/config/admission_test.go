package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func loadRules(t *testing.T, text string) *Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "site")
	if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(path, Options{Environ: []string{}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func transformOf(lines string) string {
	return "JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T @=end\n" + lines + "\n@end"
}

func TestRulesAsSitesSaveThem(t *testing.T) {
	text := "\ufeffsize = 4\nJOB_DEFAULT_REQUESTDISK = DiskUsage\nschedd.max_jobs_per_owner = 2 * $(size)\nallow_write = a@x.org/*, b@*\n" +
		transformOf("# big ones\n requirements RequestCpus > \\\n $(size)\n\n Set Rank = $$(MY.Rank) + 1\n transform")
	c := loadRules(t, strings.ReplaceAll(text, "\n", "\r\n"))
	pool, err := c.Pool()
	if err != nil || len(c.Warnings()) > 0 {
		t.Fatal(err, c.Warnings())
	}
	wantSame(t, pool.Admission, events.Admission{
		AllowWrite: []string{"a@x.org", "b@*"}, MaxJobsPerOwner: new(8),
		Transforms: []events.Transform{
			{Setting: "JOB_DEFAULT_REQUEST*", Steps: []events.TransformStep{{Action: events.ActionDefault, Attribute: "RequestDisk", Value: "(DiskUsage) ?: 0"}}},
			{Setting: "JOB_TRANSFORM_T", When: "RequestCpus > 4", Steps: []events.TransformStep{{Action: events.ActionSet, Attribute: "Rank", Value: "$(MY.Rank) + 1"}}},
		},
	})
}

func TestRulesThatCannotBeAppliedAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"SUBMIT_REQUIREMENT_NAMES = A":                              "site:1: SUBMIT_REQUIREMENT_NAMES: it lists A, and nothing defines",
		"SUBMIT_REQUIREMENT_NAMES = A\nSUBMIT_REQUIREMENT_A = 1 >":  "site:2: SUBMIT_REQUIREMENT_A: \"1 >\" is not an expression",
		"MAX_JOBS_PER_OWNER = many":                                 "is not a number",
		"MAX_TRANSFER_INPUT_MB = 0":                                 "site:1: MAX_TRANSFER_INPUT_MB: \"0\" is not a number of MiB",
		"JOB_DEFAULT_REQUESTMEMORY = 2 GiG":                         "unknown unit",
		transformOf("EVALMACRO x = 1"):                              "Roost applies only",
		transformOf(`SET Owner "root"`):                             "cannot change a job's Owner",
		transformOf(`SET Environment "A=1"`):                        "cannot change a job's Environment",
		transformOf("DELETE /Site.*/"):                              "takes no patterns",
		transformOf(`SET Tag "by $(MY.Owner)"`):                     "cannot stand within a string",
		"JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T = [ set_A = 1; ]": "Roost applies only",
	} {
		if _, err := loadRules(t, text).Pool(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q in it", text, err, want)
		}
	}
}

func TestGuardsThatAreNotAppliedAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"ALLOW_WRITE = *\nALLOW_READ = */*\nDENY_WRITE =": "",
		"ALLOW_WRITE = *@x.org\nDENY_WRITE = eve@x.org":   "",
		"ALLOW_WRITE = *.x.org":                           "*.x.org names a host",
		"ALLOW_WRITE = a@*/10.0.0.0/8":                    "names a host",
		"DENY_WRITE = 10.0.0.0/8":                         "names a host",
		"DENY_WRITE = *@evil.org":                         "names another domain",
		"DENY_READ = eve@*":                               "site:1: DENY_READ is not applied",
		"SUBMIT_REQUIREMENT_A = RequestCpus < 2":          "no rule that a _NAMES setting lists",
		"STARTD.MAX_JOBS_PER_OWNER = 1":                   "with the prefix SCHEDD.",
		"IMMUTABLE_JOB_ATTRS = Tier":                      "Roost has no such rule",
	} {
		c := loadRules(t, text)
		if got := strings.Join(c.Unapplied(), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") || len(c.Warnings()) != len(c.Unapplied()) {
			t.Errorf("%s\ngot %q among the warnings %q, want %q", text, got, c.Warnings(), want)
		}
	}
}
