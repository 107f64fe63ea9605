package condor

import (
	"context"
	"fmt"
	"runtime"
	"strings"
)

// followedVersion is the HTCondor whose behaviour the commands follow. Tools
// choose their flags by it.
const followedVersion = "25.7.2"

func declareVersion(c *call, flags *flagSet) action {
	var arch, opsys bool
	flags.toggle("a|rch", "print only the architecture", &arch)
	flags.toggle("o|psys", "print only the operating system", &opsys)
	return func(_ context.Context, words []string) error {
		if len(words) > 0 {
			return fmt.Errorf("%q is not an option", words[0])
		}
		if arch {
			c.sayf("%s", architecture())
		}
		if opsys {
			c.sayf("%s", strings.ToUpper(runtime.GOOS))
		}
		if !arch && !opsys {
			c.printVersion()
		}
		return nil
	}
}

func architecture() string {
	return strings.NewReplacer("amd64", "X86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
}

func (c *call) printVersion() {
	c.sayf("$CondorVersion: %s 2026-01-01 BuildID: Roost (this is Roost, with HTCondor's commands) $", followedVersion)
	c.sayf("$CondorPlatform: %s-%s $", architecture(), strings.ToUpper(runtime.GOOS))
}
