package page

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"
)

func TestTheStandalonePageNeedsNoOtherFile(t *testing.T) {
	html := string(Standalone())
	if strings.Contains(html, `"page/`) || !strings.Contains(html, `data-source="published"`) {
		t.Error("the page still asks for the server's files")
	}
	imported := regexp.MustCompile(`(?m)^(?:import|.*\bfrom) "([^"]*)";$`)
	names, _ := fs.Glob(Files, "*.js")
	for _, name := range names {
		for _, match := range imported.FindAllStringSubmatch(text(name), -1) {
			module, isBeside := strings.CutPrefix(match[1], "./")
			if !isBeside || !strings.Contains(html, `"`+module+`": "data:`) {
				t.Errorf("%s imports %s, which the page lacks", name, match[1])
			}
		}
	}
}
