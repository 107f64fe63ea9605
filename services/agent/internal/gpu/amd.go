package gpu

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

const (
	amdVendor = 0x1002
	// drmMajor is that of the files in /dev/dri.
	drmMajor = 226
	// builtInMemory is the most that firmware sets aside for a desktop processor's own graphics, which no job that asks for a GPU means.
	builtInMemory events.Megabytes = 2048
)

// findAMD reads the topology that the kernel gives ROCm, so it needs none of ROCm's tools.
func findAMD(root fs.FS) (found Inventory) {
	const nodes = "sys/class/kfd/kfd/topology/nodes"
	entries, _ := fs.ReadDir(root, nodes)
	// ROCm numbers the cards in the order of the nodes' numbers.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(len(a.Name()), len(b.Name())) })
	uses := map[string]int{}
	for _, entry := range entries {
		if card, ok := readAMD(root, path.Join(nodes, entry.Name())); ok {
			card.Index = len(found.Devices)
			found.Devices = append(found.Devices, card)
			uses[card.UUID]++
		}
	}
	for i := range found.Devices {
		card := &found.Devices[i]
		// The partitions of one card can share its serial number.
		if uses[card.UUID] > 1 {
			card.UUID = ""
		}
		if card.ID = cmp.Or(card.UUID, "AMD"+strconv.Itoa(i)); card.Memory > builtInMemory {
			found.Offered = append(found.Offered, card.ID)
		}
	}
	if text, set := os.LookupEnv("ROCR_VISIBLE_DEVICES"); set {
		found.Offered = nil
		for _, id := range visible(text) {
			if card := found.find(id); card != nil {
				found.Offered = append(found.Offered, card.ID)
			}
		}
	}
	return found
}

func readAMD(root fs.FS, node string) (card Device, ok bool) {
	p := numbers(read(root, node+"/properties"))
	if p["simd_count"] == 0 || p["vendor_id"] != amdVendor {
		return card, false
	}
	version, place := p["gfx_target_version"], p["location_id"]
	card.Vendor, card.Bus = events.AMD, fmt.Sprintf("%04X:%02X:%02X.%d", p["domain"], place>>8&0xff, place>>3&0x1f, place&7)
	if version > 0 {
		card.Target = fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
	}
	if p["unique_id"] != 0 {
		card.UUID = fmt.Sprintf("GPU-%016x", p["unique_id"])
	}
	banks, _ := fs.Glob(root, node+"/mem_banks/*/properties")
	for _, bank := range banks {
		const public, private = 1, 2
		if b := numbers(read(root, bank)); b["heap_type"] == public || b["heap_type"] == private {
			card.Memory += events.Megabytes(b["size_in_bytes"] >> 20)
		}
	}
	device := fmt.Sprintf("sys/class/drm/renderD%d/device", p["drm_render_minor"])
	card.Name = cmp.Or(strings.TrimSpace(read(root, device+"/product_name")), strings.TrimSpace("AMD "+card.Target))
	card.Nodes = []uint64{unix.Mkdev(drmMajor, uint32(p["drm_render_minor"]))}
	primaries, _ := fs.Glob(root, device+"/drm/card*")
	for _, primary := range primaries {
		if minor, err := strconv.ParseUint(strings.TrimPrefix(path.Base(primary), "card"), 10, 32); err == nil {
			card.Nodes = append(card.Nodes, unix.Mkdev(drmMajor, uint32(minor)))
		}
	}
	return card, true
}
