// Package docs checks the manual.
package docs

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/afterimage/afterimage"

// imports are what a block may use without saying so.
var imports = []string{
	"context", "crypto/tls", "errors", "fmt", "log", "log/slog", "math", "net/http", "net/netip", "os", "os/signal",
	"syscall", "testing", "time", "github.com/nats-io/nats.go", "github.com/prometheus/client_golang/prometheus",
	"github.com/prometheus/client_golang/prometheus/promhttp", module,
	module + "/bitpack", module + "/cluster", module + "/connect", module + "/fixed", module + "/geom", module + "/host",
	module + "/inspect", module + "/lockstep", module + "/metrics", module + "/nettest", module + "/record",
	module + "/scene", module + "/transport",
}

var (
	// A block is an excerpt if a comment before it names the file that it is from.
	blockPattern       = regexp.MustCompile("(?s)(?:<!-- from (\\S+) -->\n+)?```(\\w*)\n(.*?)```")
	declarationPattern = regexp.MustCompile(`(?ms)^(?:type|func|var|const) (?:[^\n]*[{(]\n.*?^[})]+|[^\n]*)$`)
	// forgiven are the faults of being a fragment.
	forgiven = regexp.MustCompile(`not used(: \w+)?$|: missing return$|: no new variables`)
)

type block struct {
	language, source, code string
	line                   int
}

func pages(t *testing.T) []string {
	names, err := filepath.Glob("*.md")
	if err != nil || len(names) == 0 {
		t.Fatal("no pages", err)
	}
	return append(names, "../README.md", "../CHANGELOG.md")
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func blocksOf(text string) (blocks []block) {
	for _, at := range blockPattern.FindAllStringSubmatchIndex(text, -1) {
		b := block{language: text[at[4]:at[5]], code: text[at[6]:at[7]], line: 1 + strings.Count(text[:at[6]], "\n")}
		if at[2] >= 0 {
			b.source = text[at[2]:at[3]]
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func TestExcerptsAreAsInTheirFiles(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for _, page := range pages(t) {
		for _, b := range blocksOf(read(t, page)) {
			if b.source != "" && !strings.Contains(squeeze(read(t, "../"+b.source)), squeeze(b.code)) {
				t.Errorf("%s:%d: this is not in %s", page, b.line, b.source)
			}
		}
	}
}

// The blocks of a page share their declarations. What they take for granted is in testdata/PAGE.txt, or common.txt.
func TestGoCodeCompiles(t *testing.T) {
	files := token.NewFileSet()
	config := types.Config{Importer: compiledPackages(t, files), Error: func(err error) {
		if !forgiven.MatchString(err.Error()) {
			t.Error(err)
		}
	}}
	header := "package page\nimport (\"" + strings.Join(imports, `"; "`) + "\")\n"
	for _, page := range pages(t) {
		sources := []string{programOf(page, blocksOf(read(t, page)))}
		for _, name := range []string{strings.TrimSuffix(filepath.Base(page), ".md"), "common"} {
			if data, err := os.ReadFile("testdata/" + name + ".txt"); err == nil {
				sources = append(sources, fmt.Sprintf("//line testdata/%s.txt:1\n%s", name, data))
			}
		}
		var parsed []*ast.File
		declared := map[string]bool{}
		for i, source := range sources {
			file, err := parser.ParseFile(files, page, header+source, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			file.Decls = slices.DeleteFunc(file.Decls, func(d ast.Decl) bool {
				name := nameOf(d)
				overridden := i > 0 && declared[name]
				declared[name] = name != ""
				return overridden
			})
			parsed = append(parsed, file)
		}
		_, _ = config.Check(page, files, parsed, nil)
	}
}

// programOf lifts the blocks' declarations to the top, and puts the rest of each in a function.
func programOf(page string, blocks []block) string {
	var program, bodies strings.Builder
	for _, b := range blocks {
		if b.language != "go" || b.source != "" {
			continue
		}
		code := strings.ReplaceAll(b.code, "…", "")
		for _, at := range declarationPattern.FindAllStringIndex(code, -1) {
			fmt.Fprintf(&program, "//line %s:%d\n%s\n", page, b.line+strings.Count(code[:at[0]], "\n"), code[at[0]:at[1]])
		}
		rest := declarationPattern.ReplaceAllStringFunc(code, func(declaration string) string {
			return strings.Repeat("\n", strings.Count(declaration, "\n"))
		})
		fmt.Fprintf(&bodies, "func _() {\n//line %s:%d\n%s}\n", page, b.line, rest)
	}
	return program.String() + bodies.String()
}

func nameOf(d ast.Decl) string {
	switch d := d.(type) {
	case *ast.FuncDecl:
		if d.Recv == nil {
			return d.Name.Name
		}
	case *ast.GenDecl:
		switch spec := d.Specs[0].(type) {
		case *ast.TypeSpec:
			return spec.Name.Name
		case *ast.ValueSpec:
			return spec.Names[0].Name
		}
	}
	return ""
}

func compiledPackages(t *testing.T, files *token.FileSet) types.Importer {
	args := append([]string{"list", "-export", "-f", "{{.ImportPath}}\t{{.Export}}"}, imports...)
	out, err := exec.CommandContext(t.Context(), "go", args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "\t")
		exports[path] = file
	}
	return importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}
