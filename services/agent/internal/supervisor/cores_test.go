package supervisor

import (
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

// twoSockets has two NUMA nodes of four cores, in which CPU n+8 is the second thread of CPU n.
func twoSockets(quota string) *corePool {
	root := fstest.MapFS{"sys/fs/cgroup/cpu.max": {Data: []byte(quota)}}
	var allowed unix.CPUSet
	for id := range 16 {
		allowed.Set(id)
		dir := fmt.Sprint("sys/devices/system/cpu/cpu", id)
		root[dir+"/topology/thread_siblings_list"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d,%d\n", id%8, id%8+8)}
		root[fmt.Sprint(dir, "/node", id%8/4)] = &fstest.MapFile{}
	}
	p := new(corePool)
	p.load(root, &allowed, 0)
	return p
}

func TestCoresFollowTheTopology(t *testing.T) {
	for _, test := range []struct {
		name, quota   string
		offered       int
		others, sizes []int
		want          string
	}{
		{name: "whole cores, on the fullest node that fits", offered: 16, sizes: []int{2, 8, 1, 4, 1, 1}, want: "[[0 8] [4 5 6 7 12 13 14 15] [1] [2 3 10 11] [9] []]"},
		{name: "no node is large enough", offered: 16, sizes: []int{4, 10}, want: "[[0 1 8 9] [2 4 5 6 7 10 12 13 14 15]]"},
		{name: "a CPU is a core", offered: 8, sizes: []int{2, 3, 2}, want: "[[0 1] [4 5 6] [2 3]]"},
		{name: "more are offered than there are", offered: 17, sizes: []int{1}, want: "[[]]"},
		{name: "a container's quota", quota: "200000 100000", offered: 2, sizes: []int{1}, want: "[[]]"},
		{name: "another agent's jobs", offered: 8, others: []int{0, 1, 2, 4, 5}, sizes: []int{2, 1, 1}, want: "[[6 7] [3] [4]]"},
	} {
		p := twoSockets(test.quota)
		announce := func(id int) int {
			if slices.Contains(test.others, id) {
				return -1
			}
			fd, _ := unix.Open("/dev/null", unix.O_CLOEXEC, 0)
			return fd
		}
		var got [][]int
		for _, n := range test.sizes {
			got = append(got, p.take(n, test.offered, announce))
		}
		if p.give(slices.Concat(got...)); fmt.Sprint(got) != test.want || len(p.taken) > 0 {
			t.Errorf("%s: %v, want %s; %v stay taken", test.name, got, test.want, p.taken)
		}
	}
}
