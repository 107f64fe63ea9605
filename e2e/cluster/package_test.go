package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// output runs a program of this machine, which must succeed.
func output(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(need.Program(t, program), args...)
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = pool.Environ(env...), &complaints
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, text, &complaints)
	}
	return string(text)
}

func deployment(name string) string { return filepath.Join(need.Checkout(), "deployments", name) }

func TestPackagesInstallAndRunAJob(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	output(t, []string{"BINARY=" + images.Binary(t)}, deployment("packages/build"), dist)
	built := func(pattern string) string {
		return strings.Join(pool.Must(filepath.Glob(filepath.Join(dist, pattern))).Or(t), " ")
	}

	host := debianHost(t)
	host.Copy(built("*.deb"), "/tmp/roost.deb")
	host.MustExec("/usr/bin/dpkg", "--install", "/tmp/roost.deb")
	unitsLog := host.Proc("root/tmp/units.log")
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(unitsLog)
			t.Logf("%s", log)
		}
	})
	startUnit(t, host, "roost-server")
	startUnit(t, host, "roost-agent")
	pool.Eventually(t, "the server to answer on its socket", func() bool {
		code, _ := host.Exec("roost", "status")
		return code == 0
	})
	if got := host.MustExec("su", "-", "alice", "-c", "timeout 60 /usr/bin/roost run -- id -un"); !strings.Contains(got, "alice\n") {
		t.Errorf("alice's job printed %q", got)
	}
	if code, _ := host.Exec("su", "alice", "-c", "cat /etc/roost/agent.env || ls /var/lib/roost"); code == 0 {
		t.Error("a user can read the agent's token, or the pool's log")
	}

	inDeb := host.MustExec("/usr/bin/dpkg", "--listfiles", "roost")
	inRPM := strings.Fields(output(t, nil, "rpm", "--query", "--list", "--package", built("*.rpm")))
	for _, file := range inRPM {
		if !strings.Contains(inDeb, file+"\n") {
			t.Errorf("only the rpm has %s", file)
		}
	}
	if want := strings.TrimSpace(host.MustExec("sh", "-c", "find $(/usr/bin/dpkg -L roost) -maxdepth 0 -type f")); len(inRPM) != len(strings.Fields(want)) {
		t.Errorf("the rpm has %q, and the deb %q", inRPM, want)
	}

	host.MustExec("/usr/bin/dpkg", "--install", "/tmp/roost.deb")
	host.MustExec("/usr/bin/dpkg", "--purge", "roost")
	host.MustExec("sh", "-c", "[ ! -e /usr/bin/roost ] && [ -d /var/lib/roost/nats ]")
}

// debianHost has this machine's dpkg and useradd, and knows of no other package than theirs.
func debianHost(t *testing.T) *fleet.Host {
	t.Helper()
	var tools []string
	for _, name := range []string{"dpkg", "dpkg-deb", "dpkg-split", "dpkg-query", "tar", "useradd"} {
		tools = append(tools, need.Program(t, name))
	}
	files := append(fleet.WithLibraries(t, tools...), need.Program(t, "ldconfig"), "/usr/share/dpkg")
	host := images.Run(t, images.Extend(t, images.Base(t), files...), "sleep", "3600")
	host.MustExec("sh", "-ec", `mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates; cd /var/lib/dpkg; : >info/passwd.list; echo "$1" >status`,
		"sh", output(t, nil, "dpkg-query", "--status", "passwd"))
	return host
}

// startUnit does with an installed unit what systemd would, as far as a container allows.
func startUnit(t *testing.T, host *fleet.Host, name string) {
	t.Helper()
	unit := map[string]string{"User": "root", "StateDirectoryMode": "0755"}
	for _, line := range regexp.MustCompile(`(?m)^(\w+)=-?(.*)$`).FindAllStringSubmatch(host.MustExec("cat", "/usr/lib/systemd/system/"+name+".service"), -1) {
		unit[line[1]] = line[2]
	}
	script := os.Expand(`
		mkdir -m ${StateDirectoryMode} /var/lib/${StateDirectory}; mkdir -p /run/${RuntimeDirectory}
		chown ${User} /var/lib/${StateDirectory} /run/${RuntimeDirectory}
		set -a; . ${EnvironmentFile}
		su -p -s /bin/sh ${User} -c "exec ${ExecStart}" >>/tmp/units.log 2>&1 </dev/null &`, func(key string) string { return unit[key] })
	host.MustExec("sh", "-ec", script)
}

func TestUnitsAreSound(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := []string{"verify", "--man=no", "--recursive-errors=no"}
	for _, name := range []string{"roost-server.service", "roost-agent.service", "roost-jobs.service"} {
		// It looks for the program, which is not installed here.
		unit := strings.ReplaceAll(string(pool.Must(os.ReadFile(deployment("systemd/"+name))).Or(t)), "/usr/bin/roost", "/bin/true")
		args = append(args, filepath.Join(dir, name))
		if err := os.WriteFile(filepath.Join(dir, name), []byte(unit), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	output(t, nil, "systemd-analyze", args...)
}

func TestEveryExampleSettingIsRead(t *testing.T) {
	t.Parallel()
	commented := pool.Must(os.ReadFile(deployment("etc/roost.config"))).Or(t)
	file := pool.WriteFile(t, t.TempDir(), "roost.config", string(regexp.MustCompile(`(?m)^#(\w)`).ReplaceAll(commented, []byte("$1"))))
	report, err := exec.Command(images.Binary(t), "config", "check", "--config", file, "--cpus", "8", "--memory", "16384", "--json").CombinedOutput()
	if err != nil || strings.Contains(string(report), "roost.config:") || !strings.Contains(string(report), "matlab") {
		t.Errorf("%v\n%s", err, report)
	}
}
