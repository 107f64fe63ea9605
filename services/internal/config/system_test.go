package config

import "testing"

func TestDistributionMacros(t *testing.T) {
	for release, want := range map[string]string{
		"PRETTY_NAME=\"x\"\nNAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"": "Debian12",
		"NAME=\"Red Hat Enterprise Linux\"\nVERSION_ID=9.4":               "RedHat9",
		"": "LINUX0",
	} {
		wantSame(t, distributionMacros(release)["OPSYSANDVER"], want)
	}
}
