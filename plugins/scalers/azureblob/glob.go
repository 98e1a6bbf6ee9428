package azureblob

import (
	"regexp"
	"strings"
)

// globToken is an escaped character, a class of characters, or any one character.
var globToken = regexp.MustCompile(`(?s)\\.|\[!?(?:\\.|[^\\\]])+\]|.`)

// classEscapes keeps characters that mean nothing in a glob's class from meaning something in a regular expression's.
var classEscapes = strings.NewReplacer(`\\`, `\\`, `\]`, `\]`, `\-`, `\-`, `\^`, `\^`, `\[`, `\[`, `\`, ``, `^`, `\^`, `[`, `\[`)

// globToRegexp compiles KEDA's syntax for patterns. Unlike a glob library's
// backtracking, a regular expression matches in linear time whatever a tenant writes.
func globToRegexp(pattern string) (*regexp.Regexp, error) {
	var out strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(pattern, -1) {
		switch {
		case token == "*":
			out.WriteString(".*")
		case token == "?":
			out.WriteString(".")
		case token == "{":
			depth++
			out.WriteString("(?:")
		case token == "," && depth > 0:
			out.WriteString("|")
		case token == "}" && depth > 0:
			depth--
			out.WriteString(")")
		case token == "[", token == "[!]":
			out.WriteString("(") // the class is not closed, or is empty, and so fails to compile
		case strings.HasPrefix(token, "[!"):
			out.WriteString("[^" + classEscapes.Replace(token[2:]))
		case strings.HasPrefix(token, "["):
			out.WriteString("[" + classEscapes.Replace(token[1:]))
		default:
			out.WriteString(regexp.QuoteMeta(strings.TrimPrefix(token, `\`)))
		}
	}
	return regexp.Compile("(?s)^" + out.String() + "$")
}
