package gpu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

// standIn takes the place of the driver's program, which needs the hardware.
func standIn(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"} {
		t.Setenv(name, "")
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
	if script == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(dir, smi), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
}

func find(t *testing.T, files map[string]string) (Inventory, error) {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return (&Probe{Root: root, Patience: time.Minute}).Find(t.Context())
}

func offered(inv Inventory) (lines []string) {
	for _, id := range inv.Offered {
		gpu, _ := inv.Describe(id)
		lines = append(lines, fmt.Sprintln(gpu.ID, gpu.Name, gpu.Memory, gpu.Capability, gpu.CUDA, gpu.Bus, gpu.MIGProfile+gpu.Target))
	}
	return lines
}

func granted(inv Inventory, hide bool, ids ...string) string {
	variables, hidden := inv.Grant(ids, hide)
	text := strings.ReplaceAll(fmt.Sprint(variables), "_VISIBLE_DEVICES", "")
	for _, node := range hidden {
		text += fmt.Sprintf(" %d:%d", unix.Major(node), unix.Minor(node))
	}
	return text
}

func TestCardsAndMIGInstances(t *testing.T) {
	script, err := os.ReadFile("testdata/nvidia-smi")
	standIn(t, string(script))
	inv, fault := find(t, map[string]string{
		"proc/devices":                       "Character devices:\n195 nvidia\n238 nvidia-caps\n239 nvidia-caps-imex-channels\n",
		"proc/driver/nvidia-caps/mig-minors": "config 1\nmonitor 2\ngpu2/gi3/access 300\ngpu2/gi3/ci0/access 301\ngpu2/gi9/access 354\ngpu2/gi9/ci0/access 355\n",
	})
	if err := errors.Join(err, fault); err != nil || !inv.Hideable() {
		t.Fatal(err, inv)
	}
	if diff := cmp.Diff([]string{
		"GPU-aaaa1111-0000 Tesla T4 15360 7.5 12020 0000:01:00.0 \n",
		"GPU-bbbb2222-0000 NVIDIA A100-SXM4-40GB 40960 8 12020 0000:41:00.0 \n",
		"MIG-dddd4444-0000 NVIDIA H100 PCIe MIG 2g.20gb 20096 9 12020 0000:81:00.0 2g.20gb\n",
		"MIG-eeee5555-0000 NVIDIA H100 PCIe MIG 1g.10gb 9984 9 12020 0000:81:00.0 1g.10gb\n",
	}, offered(inv)); diff != "" {
		t.Error(diff)
	}
	const a100 = "map[CUDA:GPU-bbbb2222-0000 NVIDIA:GPU-bbbb2222-0000] 195:1 195:2 195:3 238:300 238:301 238:354 238:355"
	for ids, want := range map[string]string{
		"":                  "map[CUDA: NVIDIA:none] 195:0 195:1 195:2 195:3 238:300 238:301 238:354 238:355",
		"MIG-eeee5555-0000": "map[CUDA:MIG-eeee5555-0000 NVIDIA:MIG-eeee5555-0000] 195:0 195:1 195:3 238:300 238:301",
		"1":                 a100, "CUDA1": a100, "GPU-BBBB2222": a100,
		"GPU-cccc3333": "map[]", "7": "map[]",
	} {
		if got := granted(inv, true, strings.Fields(ids)...); got != want {
			t.Errorf("a job with %q gets %s, want %s", ids, got, want)
		}
	}
}

func TestDriverWithoutCapabilities(t *testing.T) {
	standIn(t, `case $1 in *compute_cap) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;; --query*) echo 'GPU-aa, Tesla K80, 11441, 00000000:04:00.0';; esac`)
	if inv, err := find(t, nil); err != nil || fmt.Sprint(offered(inv)) != "[GPU-aa Tesla K80 11441 0 0 0000:04:00.0 \n]" || inv.Hideable() {
		t.Errorf("%q, %v", offered(inv), err)
	}
}

func TestAMDCards(t *testing.T) {
	standIn(t, "")
	files := map[string]string{
		"sys/class/kfd/kfd/topology/nodes/0/properties": "cpu_cores_count 64\nsimd_count 0\nvendor_id 0\n",
		"sys/class/drm/renderD129/device/product_name":  "AMD Instinct MI210\n",
		"sys/class/drm/renderD129/device/drm/card1/dev": "226:1\n",
	}
	for i, card := range []struct{ node, version, serial, megabytes int64 }{{1, 100306, 0, 512}, {2, 90010, 0xabcdef, 65520}, {10, 110000, 0, 24560}} {
		dir := fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", card.node)
		files[dir+"/properties"] = fmt.Sprintf("simd_count 416\ngfx_target_version %d\nvendor_id 4098\nlocation_id 17152\ndomain 0\ndrm_render_minor %d\nunique_id %d\n",
			card.version, 128+i, card.serial)
		files[dir+"/mem_banks/0/properties"] = fmt.Sprintf("heap_type 1\nsize_in_bytes %d\n", card.megabytes<<20)
	}
	inv, err := find(t, files)
	if diff := cmp.Diff([]string{
		"GPU-0000000000abcdef AMD Instinct MI210 65520 0 0 0000:43:00.0 gfx90a\n", "AMD2 AMD gfx1100 24560 0 0 0000:43:00.0 gfx1100\n",
	}, offered(inv)); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if diff := cmp.Diff([]string{
		"map[CUDA:0 HIP:0 NVIDIA:none ROCR:GPU-0000000000abcdef] 226:128 226:130",
		"map[CUDA:0 HIP:0 NVIDIA:none ROCR:0] 226:1 226:128 226:129",
		"map[CUDA:0 HIP:0 NVIDIA:none ROCR:2]",
		"map[CUDA: HIP: NVIDIA:none ROCR:]",
	}, []string{granted(inv, true, inv.Offered[0]), granted(inv, true, "AMD2"), granted(inv, false, "AMD2"), granted(inv, false)}); diff != "" {
		t.Error(diff)
	}
	t.Setenv("ROCR_VISIBLE_DEVICES", "2")
	if inv, _ := find(t, files); fmt.Sprint(inv.Offered) != "[AMD2]" {
		t.Errorf("with ROCR_VISIBLE_DEVICES it offers %q", inv.Offered)
	}
}

func TestGPUsKeepToThoseVisible(t *testing.T) {
	standIn(t, "echo GPU-aa; echo GPU-bb")
	for visible, want := range map[string]string{"": "", "-1": "", "1": "1", "1, 0": "1 0", "0,-1,1": "0", "GPU-bb": "GPU-bb"} {
		t.Setenv("CUDA_VISIBLE_DEVICES", visible)
		if got, err := find(t, nil); strings.Join(got.Offered, " ") != want || err != nil {
			t.Errorf("with %q: %q, %v, want %q", visible, got.Offered, err, want)
		}
	}
}

func TestFailedProbeSaysWhy(t *testing.T) {
	for _, test := range []struct{ script, found, fault string }{
		{"echo 'Driver/library version mismatch'; exit 18", "", "nvidia-smi: Driver/library version mismatch"},
		{"exit 9", "", "nvidia-smi: exit status 9"},
		{"echo GPU-aa; echo 'GPU is lost' >&2", "GPU-aa", "nvidia-smi: GPU is lost"},
		{"[ $1 = -q ] && exit 15; echo GPU-aa", "GPU-aa", "nvidia-smi cannot describe the cards: exit status 15"},
	} {
		standIn(t, test.script)
		if got, err := find(t, nil); strings.Join(got.Offered, " ") != test.found || fmt.Sprint(err) != test.fault {
			t.Errorf("%s: %q, %v", test.script, got.Offered, err)
		}
	}
}

func TestProbeThatHangsIsBounded(t *testing.T) {
	standIn(t, "/bin/sleep 600")
	got, err := (&Probe{Root: fstest.MapFS{}, Patience: 50 * time.Millisecond}).Find(t.Context())
	if got.Offered != nil || fmt.Sprint(err) != "nvidia-smi did not answer within 50ms" {
		t.Errorf("%q, %v", got.Offered, err)
	}
}
