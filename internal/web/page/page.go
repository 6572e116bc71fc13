// Package page holds the explorer: as files, for a server, and as one file for a published copy.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
)

// Files are the explorer's sources. As they are, they ask the JSON API.
//
//go:embed *.html *.css *.js *.svg
var Files embed.FS

// standalonePolicy lets the page fetch from anywhere, since a host may redirect its files.
const standalonePolicy = "default-src 'none'; script-src data: %s %s; style-src data:; img-src data:; connect-src http: https:; " +
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

// Standalone returns the explorer as one file, which reads the database in its own folder.
func Standalone() []byte {
	const start = `import "main.js";`
	modules := importMap()
	policy := fmt.Sprintf(standalonePolicy, hashSource(modules), hashSource(start))
	return []byte(strings.NewReplacer(
		`data-source="api"`, `data-source="published"`,
		`<title>`, `<meta http-equiv="Content-Security-Policy" content="`+policy+`">`+"\n  <title>",
		`page/icon.svg`, dataURL("image/svg+xml", text("icon.svg")),
		`page/style.css`, dataURL("text/css", text("style.css")),
		`<script type="module" src="page/main.js">`, `<script type="importmap">`+modules+`</script>`+"\n  "+`<script type="module">`+start,
	).Replace(text("index.html")))
}

// importMap holds every module under its bare name: a data URL has no folder for "./" to mean.
func importMap() string {
	bare := strings.NewReplacer(`from "./`, `from "`, `import "./`, `import "`)
	imports := map[string]string{}
	names, _ := fs.Glob(Files, "*.js") // the pattern is sound
	for _, name := range names {
		imports[name] = dataURL("text/javascript", bare.Replace(text(name)))
	}
	encoded, _ := json.MarshalIndent(map[string]any{"imports": imports}, "", " ") // strings always encode
	return string(encoded)
}

func text(name string) string {
	content, _ := Files.ReadFile(name) // it is embedded
	return string(content)
}

func dataURL(mediaType, content string) string {
	return "data:" + mediaType + ";charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(content))
}

// hashSource lets one inline script run.
func hashSource(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
