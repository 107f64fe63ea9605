// Package e2e tests the built binary from outside, as its users see it.
package e2e

import (
	"os"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

func TestMain(m *testing.M) { os.Exit(pool.Main(m)) }
