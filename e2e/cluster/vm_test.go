package cluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// TestUnitsUnderSystemd boots a machine with real systemd and cgroup v2, in which testdata/units.sh installs the package.
func TestUnitsUnderSystemd(t *testing.T) {
	t.Parallel()
	tree, disk := need.Debian(t)
	qemu := need.Program(t, "qemu-system-x86_64")
	files, work := t.TempDir(), t.TempDir()
	output(t, []string{"BINARY=" + images.Binary(t)}, deployment("packages/build"), files)
	output(t, nil, "cp", "testdata/units.sh", "../../services/agent/internal/gpu/testdata/nvidia-smi", files)
	output(t, nil, "mkfs.ext4", "-q", "-d", files, work+"/files", "256M")

	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	boot := func(pattern string) string {
		return strings.Join(pool.Must(filepath.Glob(filepath.Join(tree, "boot", pattern))).Or(t), " ")
	}
	// With a thread for each CPU, QEMU before 8.1 may run kernel code that the other CPU has just patched, and the guest panics.
	console, err := exec.CommandContext(ctx, qemu, "-accel", "tcg,thread=single", "-m", "1536", "-smp", "2", "-display", "none", "-no-reboot", "-nic", "none",
		"-serial", "stdio", "-serial", "file:"+work+"/said", "-kernel", boot("vmlinuz-*"), "-initrd", boot("initrd.img-*"),
		"-drive", "format=raw,if=virtio,snapshot=on,file="+disk, "-drive", "format=raw,if=virtio,file="+work+"/files",
		"-append", `root=/dev/vda rw console=ttyS0 quiet panic=-1 `+
			`systemd.run="/bin/sh -c 'mount /dev/vdb /mnt; bash /mnt/units.sh >/dev/ttyS1 2>&1; systemctl poweroff -ff'"`).CombinedOutput()
	said := strings.ReplaceAll(string(pool.Must(os.ReadFile(work+"/said")).Or(t)), "\r", "")
	const want = `account: alice alice /home/alice
limits: unlimited unlimited 32768
cgroup: /system.slice/roost-jobs.service 67108864 200
over its memory: held 34
host's shortage: completed 2 1
host's shortage without cgroups: completed 2 1
upgraded: yes
after an upgrade and a crash: running 1 alive
its limit then: held 34
result from meanwhile: completed 1 7
stopped: idle saved gone
with the A100: opens 0 ctl, on 1 of 1 CPUs
with no GPU: opens ctl, on 1 of 1 CPUs
with the T4: opens 1 ctl, on 2 of 2 CPUs
`
	if err != nil || said != want {
		t.Errorf("the machine said (%v):\n%s\nwant:\n%s\nits console:\n%s", err, said, want, console)
	}
}
