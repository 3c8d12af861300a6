package trace

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const maxFileBytes = 1 << 30

// invisibles evens out differences that no editor shows: line ends, byte order marks and kinds of space.
var invisibles = strings.NewReplacer(
	"\r\r\n", "\n", "\r\n", "\n", "\r", "\n",
	"\ufeff", "", "\u200b", "",
	"\u00a0", " ", "\u2009", " ", "\u202f", " ",
)

// readText returns a file's content as UTF-8 with Unix line ends, however it was packed and encoded.
func readText(r io.Reader) (string, error) {
	data, err := readAll(r)
	if err != nil {
		return "", err
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if data, err = gunzip(data); err != nil {
			return "", fmt.Errorf("cannot unpack the gzip data: %w", err)
		}
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return "", errors.New("this is a workbook or a zip archive; save or extract it as CSV")
	}
	if data, err = encodingOf(data).NewDecoder().Bytes(data); err != nil {
		return "", err
	}
	// DOS programs end a file with Ctrl-Z.
	text := strings.TrimRight(invisibles.Replace(string(data)), "\x1a")
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", errorAt(1+strings.Count(before, "\n"), "binary data where CSV text should be")
	}
	return text, nil
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errors.New("the trace is larger than 1 GiB; use a shorter part of it")
	}
	return data, err
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readAll(r)
}

// encodingOf tells UTF-16 by its mark or by the zero half of its first character.
// Text that is not UTF-8 either is taken for what Western Windows saves: only the spelling of ids depends on that.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
		return encoding.Nop
	case data[0] == 0xff && data[1] == 0xfe, data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data):
		return encoding.Nop
	}
	return charmap.Windows1252
}
