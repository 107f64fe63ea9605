package explain

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// listed is how many things a sentence names.
const listed = 3

// list joins names as in "a, b, c and 4 more".
func list[T ~string](names []T) string { return listOf(names, len(names)) }

// listOf is list for the first of some total.
func listOf[T ~string](names []T, total int) string {
	var words []string
	for _, name := range names[:min(len(names), listed)] {
		words = append(words, string(name))
	}
	if total > len(words) {
		words = append(words, fmt.Sprintf("%d more", total-len(words)))
	}
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// count writes "1 host" or "2 hosts".
func count[N int | int64](n N, noun string) string {
	return fmt.Sprintf("%d %s", n, choose(n, noun, noun+"s"))
}

// choose picks the words that agree with a number.
func choose[N int | int64](n N, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func number[F ~float64](n F) string { return strconv.FormatFloat(float64(n), 'f', -1, 64) }

// sentence makes someone else's text fit the end of a sentence.
func sentence(text string) string { return strings.TrimSuffix(strings.TrimSpace(text), ".") }

// span rounds a length of time to what a guess is worth.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", max(d.Round(time.Second)/time.Second, 1))
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d.Round(time.Minute)/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h", d.Round(time.Hour)/time.Hour)
	default:
		return fmt.Sprintf("%d days", d.Round(day)/day)
	}
}
