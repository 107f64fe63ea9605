package projection

import (
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

// MostRecipients bounds those of one cluster's mail.
const MostRecipients = 20

// addressPattern has no quotes, and none of the signs with which an address could name a route, a file or a command.
var addressPattern = lazy.Regexp(`^\w[\w+'=-]*(\.[\w+'=-]+)*(@[A-Za-z0-9][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)*)?$`)

// Recipients reads a notify_user: addresses or bare names, with commas or blanks
// between them, or "Name <address>". It also returns the first part that is none of these.
func Recipients(text string) (addresses []string, bad string) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		part = strings.TrimSpace(part)
		words := strings.Fields(part)
		if _, inner, bracketed := strings.Cut(part, "<"); bracketed {
			words = []string{strings.TrimSuffix(inner, ">")}
		}
		sound := !strings.ContainsAny(part, "\r\n")
		for _, word := range words {
			sound = sound && addressPattern().MatchString(word)
		}
		if sound {
			addresses = append(addresses, words...)
		} else if bad == "" {
			bad = part
		}
	}
	return addresses, bad
}
