package macro

import (
	"path"
	"strings"
)

// pathPart computes $F…(), $BASENAME() and $DIRNAME().
func (t *Table) pathPart(call reference) (string, error) {
	arg, options, suffix := call.body, strings.ToLower(call.function[1:]), ""
	switch call.function {
	case "DIRNAME":
		options = "p"
	case "BASENAME":
		options = "nx"
		arg, suffix, _ = cutOutsideParens(arg, ',')
	}
	file, named, err := t.argument(arg)
	if err != nil || !named && isUndefinedName(arg) {
		return "", err
	}
	if suffix, err = t.compute(strings.TrimSpace(suffix)); err != nil {
		return "", err
	}
	return strings.TrimSuffix(pathOptions(options).apply(unquote(file), t.Dir), suffix), nil
}

// isUndefinedName tells a macro that has no definition from a path given in place.
func isUndefinedName(arg string) bool {
	arg = strings.TrimSpace(arg)
	return IsName(arg) && !strings.Contains(arg, "/")
}

func unquote(text string) string {
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1]
	}
	return text
}

// pathOptions are the letters after $F.
type pathOptions string

func (o pathOptions) has(letters string) bool { return strings.ContainsAny(string(o), letters) }

func (o pathOptions) apply(file, dir string) string {
	if o.has("uw") {
		file = strings.ReplaceAll(file, `\`, "/")
	}
	if o.has("f") && !path.IsAbs(file) && dir != "" {
		file = strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(file, "./")
	}
	if o.has("pdnx") {
		file = o.parts(file)
	}
	if o.has("w") {
		file = strings.ReplaceAll(file, "/", `\`)
	}
	switch {
	case o.has("q") && o.has("a"):
		return "'" + file + "'"
	case o.has("q"):
		return `"` + file + `"`
	}
	return file
}

func (o pathOptions) parts(file string) string {
	dir, base := path.Split(file)
	ext := path.Ext(base)
	if ext == base {
		ext = "" // A leading dot hides a file; it starts no extension.
	}
	dir = o.directory(dir)
	switch {
	case !o.has("nx") && o.has("b"):
		return strings.TrimSuffix(dir, "/")
	case !o.has("nx"):
		return dir
	case !o.has("x"):
		return dir + strings.TrimSuffix(base, ext)
	case o.has("n") || dir != "":
		return dir + base
	case o.has("b"):
		return strings.TrimPrefix(ext, ".")
	}
	return ext
}

// directory returns one level of dir for each d, or all of it for p.
func (o pathOptions) directory(dir string) string {
	levels := strings.Count(string(o), "d")
	if levels == 0 && o.has("p") {
		return dir
	}
	start := len(dir)
	for ; levels > 0 && start > 0; levels-- {
		start = strings.LastIndexByte(dir[:start-1], '/') + 1
	}
	return dir[start:]
}
