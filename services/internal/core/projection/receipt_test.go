package projection

import (
	"fmt"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestOnlyTheNewestReceiptsAreKept(t *testing.T) {
	key := func(n int) events.Digest { return events.Digest(fmt.Sprintf("%032x", n)) }
	receipt := func(n int) Receipt {
		return Receipt{Shorten(key(n)), Shorten(key(2 * n)), events.ClusterID(n), n % 7, events.Seq(3 * n)}
	}
	s, made := New(), 0
	for _, total := range []int{0, 3, KeptReceipts + KeptReceipts/3} {
		for ; made < total; made++ {
			s.receipts.keep(receipt(made + 1))
		}
		for n := 1; n <= made+1; n++ {
			got, found := s.Receipt(key(n))
			if kept := n <= made && n > made-KeptReceipts; found != kept || found && got != receipt(n) {
				t.Fatalf("of %d receipts, number %d is %+v, found %t", made, n, got, found)
			}
		}
	}
	restored := New()
	if err := restored.receipts.unpack(s.receipts.pack()); err != nil {
		t.Fatal(err)
	}
	restored.receipts.keep(receipt(made + 1))
	for n, kept := range map[int]bool{made - KeptReceipts + 1: false, made - KeptReceipts + 2: true, made: true} {
		if _, found := restored.Receipt(key(n)); found != kept {
			t.Errorf("after a snapshot and one more, number %d is found: %t", n, found)
		}
	}
}
