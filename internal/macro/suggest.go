package macro

import "strings"

// Suggest returns the known name that name most likely misspells, or "". Letter
// case does not count, and of equally close names the first wins.
func Suggest(name string, known []string) string {
	name = strings.ToLower(name)
	// Short names are near one another by chance, so they may differ by less.
	best, limit := "", min(len(name)/4, 2)
	for _, candidate := range known {
		if gap := len(candidate) - len(name); gap > limit || -gap > limit {
			continue
		}
		if d := distance(name, strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	twoBack, back, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		twoBack, back, row = back, row, twoBack
		row[0] = i + 1
		for j := range len(b) {
			change := back[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, back[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
