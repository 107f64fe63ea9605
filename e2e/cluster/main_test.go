// Package cluster tests pools whose hosts are containers.
package cluster

import (
	"os"
	"testing"

	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
)

// images are built once, for all the tests.
var images fleet.Images

func TestMain(m *testing.M) { os.Exit(images.Main(m)) }
