package config

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// FuzzLoad sees two files and one directory, all in memory, and runs no command.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"A = 1\r\nB = $(A:2) \\\n# c\n $(DOLLAR) $$(X)\nA = $(A)$ENV(HOME:x)\nSTARTD.A = $INT(A)",
		"if defined A\ninclude : more\nelif version >= 8.1\ninclude ifexist command into more : x\nelse\nerror : no\nendif",
		"T @=end\ncpus=1\n@end\nSLOT_TYPE_1 = $(T)\nNUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_2 = 1/4, m=1G, gpus=auto\nNUM_SLOTS_TYPE_2 = 1",
		"X = 2 * 3\nx_LIMIT = $INT(X,%03d)\nCLAIM_WORKLIFE = $REAL(X,%.2f)\nY = $STRING(X,%s) $EVAL(X) $SUBSTR(X,1,-1)",
		"F = a/b.c\nA = $Fpdnxq(F) $BASENAME(F,.c) $CHOICE(1,a,b) $RANDOM_CHOICE(F) $RANDOM_INTEGER(1,9,2)",
		"use FEATURE : StaticSlots(1, 2, 25%), GPUs\nuse POLICY : Want_Hold_If(A, 1, why)\nA = true\nuse ROLE : Execute\nuse POLICY : Desktop, Desktop_Idle(8, 17, 1, 5)",
		"LOCAL_CONFIG_DIR = dir\nLOCAL_CONFIG_FILE = more\nSTARTD_ATTRS = A\nSLOT1_A = \"\\d\"\nMACHINE_RESOURCE_GPUs = a b\nSTART : A",
		"NUM_SLOTS = 3\nNUM_CPUS = 4\nMEMORY = 10\nRESERVED_MEMORY = 1\nGROUP_PRIO_FACTOR_a = 2\nCONCURRENCY_LIMIT_DEFAULT_s = 1",
	} {
		f.Add(seed, "A = $(A) more")
	}
	f.Fuzz(func(t *testing.T, main, more string) {
		c, err := load("main", testOptions("HOME=/h"), inMemory(map[string]string{"main": main, "more": more, "dir/a": more}))
		if err != nil {
			wantPlace(t, err)
			return
		}
		_, _, err = c.Get("STARTD.A")
		wantPlace(t, err)
		_, err = c.Pool()
		wantPlace(t, err)
		host, err := c.Host(testMachine())
		if wantPlace(t, err); err == nil {
			wantUsable(t, host)
		}
	})
}

func inMemory(files map[string]string) *sources {
	return &sources{
		file: func(path string) (string, error) {
			if text, ok := files[path]; ok {
				return text, nil
			}
			return "", fs.ErrNotExist
		},
		dir: func(string) ([]string, error) { return []string{"a", "a~"}, nil },
	}
}

func wantPlace(t *testing.T, err error) {
	t.Helper()
	if placed, ok := errors.AsType[*macro.Error](err); err != nil && (!ok || placed.Pos.Line == 0) {
		t.Errorf("an error without file and line: %v", err)
	}
}

func wantUsable(t *testing.T, host Host) {
	t.Helper()
	ads := []attributes{host.Ad.Attributes}
	for _, slot := range host.Ad.Slots {
		if !slot.Covers(events.Resources{CPUs: 1, Memory: 1}) || slot.GPUs != len(slot.GPUIDs) {
			t.Errorf("an unusable slot: %+v", slot)
		}
		ads = append(ads, slot.Attributes)
	}
	for _, ad := range ads {
		for name, text := range ad {
			if _, err := classad.Parse(string(text)); err != nil {
				t.Errorf("%s = %s: %v", name, text, err)
			}
		}
	}
}
