package textfile

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chomp-cluster/chomp/internal/failure"
)

const bufferBytes = 64 << 10

// Decode returns source as UTF-8, which it must be unless a byte order mark says UTF-16.
func Decode(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// decodePromptly is Decode, which waits for three bytes, for a source that may be a
// keyboard or a pipe and send only two. No mark begins as ASCII does.
func decodePromptly(source io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReaderSize(source, bufferBytes)
	first, err := raw.Peek(1)
	if err != nil || first[0] < utf8.RuneSelf {
		return raw, err
	}
	return bufio.NewReaderSize(Decode(raw), bufferBytes), nil
}

// binaryFormats are the files most often given in place of text.
var binaryFormats = map[string]string{
	"PK\x03\x04":       "a workbook or a zip archive",
	"\xd0\xcf\x11\xe0": "a workbook or a document",
	"\x1f\x8b":         "compressed with gzip",
	"%PDF":             "a PDF",
	"PAR1\x15":         "Parquet",
}

func refuseBinary(firstLine []byte) error {
	for magic, format := range binaryFormats {
		if bytes.HasPrefix(firstLine, []byte(magic)) {
			return failure.Input("the file is %s; save it as plain text", format)
		}
	}
	return nil
}

// CheckText refuses a part of a Line that held bytes that are not text. Readers call it
// on positions and names, so that a title or a note in a code page does no harm.
func CheckText(part string) error {
	if strings.ContainsRune(part, utf8.RuneError) {
		return failure.Input("it holds bytes that are not text; save the file as UTF-8")
	}
	return nil
}
