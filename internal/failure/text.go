package failure

import (
	"regexp"
	"strings"
	"unicode"
)

var plainWord = regexp.MustCompile(`^[\w./:@%+=,-]+$`)

// ShellWord quotes text, where needed, for a command that a message suggests.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Printable makes text from elsewhere safe for one line of a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
