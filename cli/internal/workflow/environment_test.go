package workflow

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAWorkflowGetsOnlyTheVariablesThatItAsksFor(t *testing.T) {
	t.Parallel()
	environ := []string{"PATH=/bin", "PERL5LIB=/p", "AWS_SECRET=s", "DATA=/d", "DATA_2=/e", "ROOST_TOKEN=t"}
	for _, test := range []struct{ lines, getenv, want string }{
		{"", "", "PATH PERL5LIB"},
		{"ENV GET DATA ROOST_TOKEN / ENV SET A=1", "", "A DATA PATH PERL5LIB"},
		{"env get DATA*", "", "DATA DATA_2 PATH PERL5LIB"},
		{"", "DATA_2,AWS_SECRET", "AWS_SECRET DATA_2 PATH PERL5LIB"},
		{"", "true", "AWS_SECRET DATA DATA_2 PATH PERL5LIB"},
	} {
		w, err := Load(write(t, "w.dag", "JOB A a / "+test.lines), "w.dag", environ, Options{Getenv: test.getenv})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(w.Job.Environment)), " "); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestWhatAWorkflowWouldPassOverIsRefused(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"ENV SET _CONDOR_DAGMAN_INHERIT_ATTRS=X": "w.dag:2: ENV: DAGMAN_INHERIT_ATTRS is not a setting that Roost supports",
		"SET_JOB_ATTR timerremove = 3":           "w.dag:2: SET_JOB_ATTR: TimerRemove: not supported",
		"VARS A x=\"caf\xe9\"":                   `w.dag:2: "VARS A x=\"caf\xe9\"" is not UTF-8`,
	} {
		if _, err := Read(write(t, "w.dag", "JOB A a / "+line+" / # caf\xe9"), "w.dag", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
