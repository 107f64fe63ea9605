package classad

func versionCmp(a args) Value { return Int(int64(compareVersions(a.v[0].text, a.v[1].text))) }

func versionTest(op operator) *function {
	return &function{params: "tt", pure: func(a args) Value {
		return Bool(op.accepts(compareVersions(a.v[0].text, a.v[1].text)))
	}}
}

func versionInRange(a args) Value {
	version, low, high := a.v[0].text, a.v[1].text, a.v[2].text
	return Bool(compareVersions(low, version) <= 0 && compareVersions(version, high) <= 0)
}

// compareVersions orders by the first difference, which inside a run of digits
// is one of numbers: 000, 00, 01, 010, 09, 0, 1, 9, 10.
func compareVersions(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	byByte := byteAt(a, same) - byteAt(b, same)
	for same > 0 && isDigit(a[same-1]) {
		same--
	}
	x, y := a[same:same+span(a[same:], isDigit)], b[same:same+span(b[same:], isDigit)]
	switch {
	case x == "" || y == "":
		return byByte
	case leadingZeros(x) != leadingZeros(y):
		return leadingZeros(y) - leadingZeros(x)
	case leadingZeros(x) == 0 && len(x) != len(y):
		return len(x) - len(y)
	}
	return byByte
}

func byteAt(s string, i int) int {
	if i < len(s) {
		return int(s[i])
	}
	return 0
}

// leadingZeros does not count a number's last digit.
func leadingZeros(digits string) int {
	return span(digits[:len(digits)-1], func(c byte) bool { return c == '0' })
}
