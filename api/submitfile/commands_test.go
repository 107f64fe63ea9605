package submitfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

func TestProgram(t *testing.T) {
	check(t, []example{
		{text: "universe = Scheduler / queue / universe = vanilla / queue", jobs: `[{"universe":"local"},{"universe":"vanilla"}]`},
		{text: "+WantParallelScheduling = true / node_count = 2 / output = o.$(Node)", jobs: `[{"universe":"parallel","machine_count":2,"output":"o.$(Node)"}]`},
		{text: "output = o.$(Node)", jobs: `[{"output":"o."}]`},
		{text: "machine_count = 4", jobs: `[{"machine_count":null}]`, warnings: []string{"no effect without universe = parallel"}},
		{text: "universe = parallel", err: "job.sub:3: a parallel job needs machine_count"},
		{text: "universe = parallel / machine_count = 0", err: "job.sub:3: machine_count = 0: must be 1 or more"},
		{text: "universe = grid", err: "job.sub:2: universe = grid: this universe is not one that Roost has"},
		{text: "universe = standard", err: "use vanilla"},
		{text: "executable = / shell = echo $(Process) | wc > n", jobs: `[{"executable":"/bin/sh","arguments":["-c","echo 0 | wc > n"],"executable_on_host":true}]`},
		{text: "shell = true", warnings: []string{"takes the place of executable"}},
		{text: "executable = /opt/none / transfer_executable = false", jobs: `[{"executable_on_host":true}]`},
		{text: "executable = / executabel = a", err: "job.sub:4: there is no executable before this queue statement; job.sub:3 has executabel"},
		{text: "kill_sig = sigusr1 / job_max_vacate_time = 2 * 60 / queue / kill_sig = 2 / queue", jobs: `[{"kill_signal":10,"max_vacate_time_s":120},{"kill_signal":2}]`},
		{text: "kill_sig = SIGNONE", err: "unknown signal"},
	})
}

func TestQueueCommands(t *testing.T) {
	check(t, []example{
		{text: "priority = -$(Process) / hold = yes / queue 2", jobs: `[{"priority":null,"hold":true},{"priority":-1}]`},
		{text: "hold = maybe", err: "use True or False"},
		{text: `+JobBatchName = "a b" / description = c`, jobs: `[{"batch_name":"a b","attributes":{"JobDescription":"\"c\""}}]`},
		{text: `project_name = a / +projectname = "b"`, jobs: `[{"attributes":{"projectname":"\"b\""}}]`},
		{text: `+AccountingGroup = "group_a.b.alice"`, jobs: `[{"accounting_group":"group_a.b","attributes":{"AcctGroupUser":"\"alice\""}}]`},
		{text: "accounting_group_user = bob", jobs: `[{"accounting_group":"bob"}]`},
		{text: "nice_user = true", jobs: `[{"accounting_group":"nice-user"}]`},
		{text: "nice_user = true / accounting_group = a", jobs: `[{"accounting_group":"a"}]`, warnings: []string{"nice_user = true: no effect"}},
		{text: "accounting_group = a b", err: "no blanks"},
		{text: "after = 12, 13.4 / estimated_runtime = 90 / queue / queue", jobs: `[{"after":["12","13.4"],"estimated_runtime_s":90},{"after":["12","13.4"]}]`},
		{text: "after = 2020 / arguments = $(after)", jobs: `[{"after":null,"arguments":["2020"]}]`, warnings: []string{"after is a macro here"}},
		{text: "queue / after = 3 / queue", err: "job.sub:4: after must be the same"},
		{text: "after = soon", err: `"soon" is not a job id`},
		{text: "estimated_runtime = 2h", err: "must be a number of seconds"},
		{text: "concurrency_limits = A:0.5 a b.c", jobs: `[{"concurrency_limits":{"a":1.5,"b.c":1}}]`},
		{text: "concurrency_limits = a:0", err: "the amount of a must be a number above 0"},
		{text: "concurrency_limits = a:nan", err: "above 0"},
		{text: "concurrency_limits = a-b", err: "cannot name a limit"},
	})
}

func TestPolicy(t *testing.T) {
	check(t, []example{
		{text: "retry_until = 3", jobs: `[{"max_retries":2,"retry_until":"ExitCode =?= 3"}]`},
		{text: "success_exit_code = 4 / max_retries = 0", jobs: `[{"max_retries":null,"success_exit_code":4}]`},
		{text: "max_retries = -1", err: "must be 0 or more"},
		{text: "allowed_job_duration = 60 / queue / allowed_execute_duration = 30 / queue", jobs: `[{"allowed_execute_duration_s":60},{"allowed_execute_duration_s":30}]`},
		{
			text: `on_exit_hold = ExitCode != 0 / on_exit_hold_reason = "it failed" / periodic_hold_subcode = 7 / +PeriodicRelease = NumHolds < 3`,
			jobs: `[{"on_exit_hold":"ExitCode != 0","periodic_release":"NumHolds < 3","attributes":{"OnExitHoldReason":"\"it failed\"","PeriodicHoldSubCode":"7"}}]`,
		},
		{text: `+Pattern = "\d+ $(Cluster)"`, jobs: `[{"attributes":{"Pattern":"\"\\\\d+ 1\""}}]`},
		{text: "+1st = 1", err: `job.sub:2: "1st" cannot name an attribute`},
		{text: "+Site = a b", err: "job.sub:2: +Site = a b: column 3"},
	})
}

func TestManualListsEveryCommand(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(need.Checkout(), "docs", "submit-files.md"))
	if err != nil {
		t.Fatal(err)
	}
	attributes, err := os.ReadFile(filepath.Join(need.Checkout(), "docs", "attributes.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range append(honouredRules(), unhonouredRules()...) {
		for _, c := range r.commands {
			name := strings.Replace(c.name, attributePrefix, "+", 1)
			if !strings.Contains(string(manual), name+"`") && !strings.Contains(string(attributes), strings.Replace(name, "+", "`", 1)+"`") {
				t.Errorf("the manual does not list %s", name)
			}
		}
	}
}
