package submitfile

import (
	"fmt"
	"strings"
	"sync"
)

// allSpellings is only read.
var allSpellings = sync.OnceValue(func() map[string]spelling { return newJob(nil, nil, nil).spellings })

// attributeCommand returns the command that +name stands for, or nil.
func attributeCommand(name string) *binding {
	// Its command does no more than set it.
	if strings.EqualFold(name, "AcctGroupUser") {
		return nil
	}
	return allSpellings()[strings.ToLower(attributePrefix+name)].binding
}

// IsCommandAttribute reports whether +name stands for a command, and so is no
// attribute of the user's own.
func IsCommandAttribute(name string) bool { return attributeCommand(name) != nil }

// CheckOwnAttribute refuses, for a job that comes without a submit file, an
// attribute that would do nothing although its command does something.
func CheckOwnAttribute(name string) error {
	switch b := attributeCommand(name); {
	case b == nil || b.rule.unhonoured:
		return nil
	case b.field != nil:
		return fmt.Errorf("this attribute stands for the job's %s; set that", b.field.Name)
	default:
		return fmt.Errorf("this attribute stands for the submit command %s, and has no effect without a submit file", b.name)
	}
}
