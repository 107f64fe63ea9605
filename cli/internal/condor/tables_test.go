package condor

import (
	"os"
	"strings"
	"testing"
)

// wantLines checks that a command prints some lines, in order, among others.
func wantLines(t *testing.T, command string, lines ...string) {
	t.Helper()
	got, stderr, status := run(t, command)
	rest := "\n" + got
	for _, line := range lines {
		var found bool
		if _, rest, found = strings.Cut(rest, "\n"+line+"\n"); !found || status != 0 {
			t.Errorf("%s ended with %d and %q, and lacks\n%s\nin\n%s", command, status, stderr, line, got)
			return
		}
		rest = "\n" + rest
	}
}

// The headings and the places of the columns are those of HTCondor 23.9.6.
func TestStatusTables(t *testing.T) {
	const common = `Machine = "node1"; Arch = "X86_64"; OpSys = "LINUX"; OpSysShortName = "Debian"; OpSysMajorVer = 13; TotalCpus = 16; TotalLoadAvg = 8.32; ` +
		`CondorLoadAvg = 0.05; KeyboardIdle = 1227; MyCurrentTime = 100; EnteredCurrentState = 77; EnteredCurrentActivity = 96; TotalSlotGPUs = 2; `
	inDir(t, "ads", strings.ReplaceAll(common+
		`Name = "slot1@node1"; PartitionableSlot = true; State = "Unclaimed"; Activity = "Idle"; Cpus = 15; Memory = 16000; GPUs = 1; `+
		`GPUs_DeviceName = "A100"; GPUs_GlobalMemoryMb = 40339; GPUs_Capability = 8.0; ; `+common+
		`Name = "slot1_1@node1"; DynamicSlot = true; State = "Claimed"; Activity = "Busy"; Cpus = 1; Memory = 384; GPUs = 1; RemoteUser = "alice@node1"; `+
		`AvailableGPUs = {[DeviceName = "T4";GlobalMemoryMb = 15360;Capability = 7.5]}`, "; ", "\n"))
	const status = "condor_status -ads ads "
	wantLines(t, status+"-compact",
		"Machine      Platform     Slots Cpus Gpus  TotalGb FreCpu  FreeGb  CpuLoad ST Jobs/Min MaxSlotGb",
		"node1        x64/Debian13    1    16    2    16.00     15    15.62    0.52 **        _      0.38",
		"  x64/Debian13     2     0       1         1       0          0      0        0      0")
	wantLines(t, status+"-gpus",
		"Name          ST User        GPUs GPU-Memory GPU-Name",
		"slot1@node1   Ui _              1 39.4 GB    A100",
		"slot1_1@node1 Cb alice@node1    1 15.0 GB    T4",
		"               Total Owner Unclaimed Claimed Preempting Matched  Drain Backfill BkIdle",
		"          Busy     1     0         0       1          0       0      0        0      0")
	wantLines(t, status+"-gpus -compact", "node1   x64/Debian13    2       1    2       7.5,8.0 15.0 GB,39.4 GB A100,T4")
	wantLines(t, status+"-claimed -compact", "node1   x64/Debian13    1  alice@node1")
	wantLines(t, status+"-state",
		"Name          Cpu  Mem  LoadAv  KbdIdle    State       StateTime  Activ   ActvtyTime",
		"slot1_1@node1   1   384  0.050  0+00:20:27 Claimed     0+00:00:23 Busy    0+00:00:04")
	wantLines(t, status+"-sort Memory -af Memory", "384", "16000")
	wantLines(t, status+"-sort Machine -sort -Memory -limit 1 -af Memory", "16000")
	wantLines(t, status+"-sort State -af State", "Claimed", "Unclaimed")
	if got, _, _ := run(t, status+"-compact -af Name"); got != "slot1@node1\n" {
		t.Errorf("-compact with a format printed %q", got)
	}
}

func TestWorkflowsInTheQueue(t *testing.T) {
	const common = `Owner = "alice"; ProcId = 0; JobStatus = 2; QDate = 86400; Cmd = "sleep"; TotalSubmitProcs = 1; RemoteUserCpu = 61.5; `
	const node = common + `JobBatchName = "q.dag+1"; `
	inDir(t, "ads", strings.ReplaceAll(node+"ClusterId = 1; DAG_NodesTotal = 4; DAG_NodesDone = 1; ; "+common+"ClusterId = 2; ; "+
		node+`ClusterId = 3; DAGManJobId = 1; DAGNodeName = "In"; DAG_NodesTotal = 1; ; `+
		node+`ClusterId = 4; DAGManJobId = 1; DAGNodeName = "Fold"; ; `+node+`ClusterId = 5; DAGManJobId = 3; DAGNodeName = "Deep"`, "; ", "\n"))
	const rest = "  1/2  00:00   0+00:01:01 R  0    0.0 sleep"
	wantLines(t, "condor_q -jobads ads -dag -nobatch -cputime",
		" ID      OWNER/NODENAME      SUBMITTED     CPU_TIME ST PRI SIZE CMD",
		"   1.0   alice            "+rest, "   3.0    |-In            "+rest, "   5.0     |-Deep         "+rest,
		"   4.0    |-Fold          "+rest, "   2.0   alice            "+rest)
	wantLines(t, "condor_q -jobads ads", "alice q.dag+1      1/2  00:00      1      2      _      5 4.0 ... 5.0")
	wantLines(t, "condor_q -jobads ads -nobatch -wide:12", "   2.0   ali")
}

func TestStructuredFormats(t *testing.T) {
	inDir(t, "ads", "ClusterId = 5\nProcId = 0\nL = {1, \"a<b\", 2.5}\nR = [a = -1; b = x]\nU = undefined\nE = error\nX = a + b > 2\nT = time()\n")
	wantLines(t, "condor_q -jobads ads -xml", "<classads>", "<c>", `    <a n="E"><er/></a>`,
		`    <a n="L"><l><i>1</i><s>a&lt;b</s><r>2.500000000000000E+00</r></l></a>`,
		`    <a n="R"><c>`, `        <a n="a"><i>-1</i></a>`, `        <a n="b"><e>x</e></a>`, `    </c></a>`,
		`    <a n="T"><e>time()</e></a>`, `    <a n="U"><un/></a>`, `    <a n="X"><e>a + b &gt; 2</e></a>`, "</c>", "</classads>")
	wantLines(t, "condor_q -jobads ads -af 'size(L)' Missing -json",
		"[\n{\n  \"ClusterId\": 5,\n  \"L\": [\n    1,\n    \"a<b\",\n    2.5\n  ],\n  \"ProcId\": 0\n}\n]")
	wantLines(t, "condor_history -file ads -jsonl -af 1", "{}")
}

func TestJobsFromALog(t *testing.T) {
	const text = "000 (007.000.000) 2026-01-05 10:00:00 Job submitted from host: <a:0>\n...\n" +
		"000 (007.001.000) 2026-01-05 10:00:00 Job submitted from host: <a:0>\n...\n" +
		"001 (007.000.000) 2026-01-05 10:00:04 Job executing on host: <b:0>\n...\n" +
		"006 (007.000.000) 2026-01-05 10:00:05 Image size of job updated: 9\n\t62  -  MemoryUsage of job (MB)\n...\n" +
		"012 (007.001.000) 2026-01-05 10:00:06 Job was held.\n\tno (signal 3)\n\tCode 3 Subcode 4\n...\n" +
		"005 (007.000.000) 2026-01-05 10:00:11 Job terminated.\n\t(1) Normal termination (return value 3)\n" +
		"\t\tUsr 0 00:01:07, Sys 0 00:00:00  -  Run Remote Usage\n...\n" +
		"<c>\n<a n=\"Cluster\"><i>8</i></a><a n=\"Proc\"><i>0</i></a><a n=\"EventTypeNumber\"><i>12</i></a>\n" +
		"<a n=\"EventTime\"><s>2026-01-05T10:00:12.250</s></a><a n=\"HoldReason\"><s>a &lt; b</s></a>\n</c>\n"
	inDir(t, "log", text)
	if err := os.WriteFile("crlf", []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"log", "crlf"} {
		wantLines(t, "condor_q -userlog "+file+" -af:j JobStatus ExitCode RemoteWallClockTime RemoteUserCpu MemoryUsage HoldReason HoldReasonSubCode EnteredCurrentStatus%100",
			"7.0 4 3 7.0 67.0 62 undefined undefined 11", "7.1 5 undefined 0.0 0.0 undefined no (signal 3) 4 6", "8.0 5 undefined 0.0 0.0 undefined a < b 0 12")
	}
	wantLines(t, "condor_watch_q -files log -groupby cluster -no-row-progress -exit none,idle",
		"CLUSTER  HELD  IDLE  RUN  DONE  TOTAL  JOB_IDS", "7          1     -    -     1      2   7.1    ", "Total: 3 jobs; 1 completed, 2 held")
	if _, _, status := run(t, "condor_watch_q -files log -exit all,done -exit any,held,3"); status != 3 {
		t.Errorf("condor_watch_q ended with %d", status)
	}
	inDir(t, "job.sub", "queue\n")
	if _, stderr, status := run(t, "condor_history -userlog job.sub"); status != 1 || !strings.Contains(stderr, "not a job event log") {
		t.Errorf("a submit file as a log: %d, %q", status, stderr)
	}
}

func TestDryRun(t *testing.T) {
	inDir(t, "job.sub", "executable = /bin/true\narguments = $(Process)\nenvironment = \"A='b c'\"\n+Colour = \"red\"\nqueue 2\n")
	wantLines(t, "condor_submit -dry-run - job.sub", "Dry-Run job(s)", `Arguments="0"`, `Cmd="/bin/true"`, `Colour="red"`, `Environment="A='b c'"`, "ProcId=0",
		".\nArguments=\"1\"\nJobStatus=1\nProcId=1\n.", "2 job(s) dry-run to cluster 1.")
	if _, stderr, status := run(t, "condor_submit -maxjobs 1 -dry-run - job.sub"); status != 1 || !strings.Contains(stderr, "exceed -maxjobs (1)") {
		t.Errorf("-maxjobs: %d, %q", status, stderr)
	}
}
