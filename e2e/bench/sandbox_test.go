package bench

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// sandboxVariable marks the run of this program that is inside a sandbox.
const sandboxVariable = "BENCH_SANDBOX"

// What that run leaves in its /tmp.
const (
	rowsFile   = "rows"
	figureFile = "figure"
)

func sandboxed() bool { return os.Getenv(sandboxVariable) != "" }

// enter takes a root, a directory to be its /tmp, and a command. It stays as the first process
// of the namespaces, so it reaps orphans, and the kernel kills all the others when it ends.
// Slurm resolves no name on a host whose only address is 127.0.0.1.
const enter = `set -e
root=$1 tmp=$2; shift 2
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname node1
echo 127.0.0.1 node1 localhost >"$tmp/hosts"
mount --make-rprivate /
if [ "$root" != / ]; then
	mount --rbind /dev "$root/dev"
	mount -t sysfs -o ro sysfs "$root/sys"
fi
mount -t proc proc "$root/proc"
mount --bind "$tmp/hosts" "$root/etc/hosts"
mount --bind "$tmp" "$root/tmp"
chroot "$root" "$@"
exit`

// inSandbox returns what measure does. It runs this one benchmark again for that, in a root where
// only loopback exists, since the peers' daemons listen on every address and leave processes behind.
func inSandbox(b *testing.B, root string, measure func() float64) float64 {
	b.Helper()
	if sandboxed() {
		rows := pool.Must(os.Create(filepath.Join("/tmp", rowsFile))).Or(b)
		defer rows.Close()
		figures = rows
		pool.WriteFile(b, "/tmp", figureFile, strconv.FormatFloat(measure(), 'g', -1, 64))
		return 0
	}
	tmp := pool.Dir(b)
	pool.Must(0, os.Chmod(tmp, os.ModeSticky|0o777)).Or(b)
	self := pool.Must(os.Open("/proc/self/exe")).Or(b)
	defer self.Close()
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(b.Name()), "/", "$/^") + "$"
	cmd := exec.Command("sh", "-c", enter, "sh", root, tmp, "/proc/self/fd/3", "-test.bench", only, "-test.benchtime=1x",
		fmt.Sprint("-jobs=", *jobsFlag), fmt.Sprint("-slow=", *slowFlag))
	cmd.Env, cmd.ExtraFiles = []string{sandboxVariable + "=1", "PATH=" + strings.Join(systemPath, ":")}, []*os.File{self}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	// That signal comes when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	read := func(name string) string { return string(pool.Must(os.ReadFile(filepath.Join(tmp, name))).Or(b)) }
	pool.Must(io.WriteString(figures, read(rowsFile))).Or(b)
	return pool.Must(strconv.ParseFloat(read(figureFile), 64)).Or(b)
}

var systemPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// installed reports whether a root has a program.
func installed(root, program string) bool {
	return slices.ContainsFunc(systemPath, func(dir string) bool {
		_, err := os.Lstat(filepath.Join(root, dir, program))
		return err == nil
	})
}
