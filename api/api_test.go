// Package api holds the record of what a release supports for good.
package api

import (
	"flag"
	"fmt"
	"go/importer"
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

	"github.com/afterimage/afterimage"
)

const module, record = "github.com/afterimage/afterimage", "api.txt"

var add = flag.Bool("add", false, "add what is new to "+record+"; nothing is ever removed")

func TestTheAPIIsAsRecorded(t *testing.T) {
	present := slices.Concat(declarations(t), tags(t), flags(t))
	data, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	for _, line := range recorded {
		if !slices.Contains(present, line) {
			t.Errorf("this is gone or has changed, which breaks programs that use it:\n%s", line)
		}
	}
	for _, line := range present {
		if !slices.Contains(recorded, line) && !*add {
			t.Errorf("this is new; if it is to be supported for good, run go test ./api -add:\n%s", line)
		}
	}
	if *add {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, present))))
		if err := os.WriteFile(record, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).Output()
	if err != nil {
		t.Fatal(name, args, err)
	}
	return string(out)
}

func declarations(t *testing.T) (lines []string) {
	exports, public := map[string]string{}, []string{}
	list := run(t, "go", "list", "-export", "-f", "{{.ImportPath}}\t{{.Name}}\t{{.Export}}", module+"/...")
	for line := range strings.Lines(list) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		exports[fields[0]] = fields[2]
		if fields[1] != "main" && fields[2] != "" && !regexp.MustCompile(`/(internal|examples)/`).MatchString(fields[0]) {
			public = append(public, fields[0])
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			for _, line := range describe(pkg.Scope().Lookup(name)) {
				if lines = append(lines, pkg.Name()+": "+line); strings.Contains(line, "/internal/") {
					t.Errorf("%s shows an internal type: %s", path, line)
				}
			}
		}
	}
	return lines
}

// describe gives an interface one line, since even a new method breaks those who implement it, unless it is sealed.
func describe(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprint("const ", name, " ", spell(object.Type()), " = ", object.Val().ExactString())}
	case *types.Var:
		return []string{"var " + name + " " + spell(object.Type())}
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(spell(object.Type()), "func")}
	}
	head := "type " + spell(object.Type()) + " "
	if object.(*types.TypeName).IsAlias() {
		return []string{head + "= " + spell(types.Unalias(object.Type()))}
	}
	fields, isStruct := object.Type().Underlying().(*types.Struct)
	lines := []string{head + spell(object.Type().Underlying())}
	if isStruct {
		lines[0] = head + "struct"
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprint("field ", name, ".", field.Name(), " ", spell(field.Type())))
			}
		}
	}
	var receiver types.Type = types.NewPointer(object.Type())
	if strings.Contains(lines[0], "/internal/sealed.") {
		lines[0], receiver = head+"sealed interface", object.Type()
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if m := method.Obj(); m.Exported() {
			lines = append(lines, "method "+name+"."+m.Name()+strings.TrimPrefix(spell(m.Type()), "func"))
		}
	}
	return lines
}

// parameterName matches what a caller cannot depend on.
var parameterName = regexp.MustCompile(`(\(|, )(?:[a-z_]\w*) `)

func spell(t types.Type) string {
	spelt := types.TypeString(t, func(p *types.Package) string {
		if strings.Contains(p.Path(), "/internal/") {
			return p.Path()
		}
		return p.Name()
	})
	return parameterName.ReplaceAllString(spelt, "$1")
}

// tags reads the options from the error that lists them.
func tags(t *testing.T) (lines []string) {
	schema := afterimage.NewSchema("api", 1)
	afterimage.Entities[struct {
		Field int `net:"unknown"`
	}](schema)
	_, err := afterimage.NewServer(schema, afterimage.ServerConfig{})
	_, list, found := strings.Cut(fmt.Sprint(err), "; use ")
	if !found {
		t.Fatal("no list of options in: ", err)
	}
	for option := range strings.SplitSeq(list, ", ") {
		lines = append(lines, "tag: "+strings.TrimPrefix(option, "or "))
	}
	return lines
}

func flags(t *testing.T) (lines []string) {
	command := filepath.Join(t.TempDir(), "afterimage")
	run(t, "go", "build", "-ldflags=-s -w", "-o", command, module+"/cmd/afterimage")
	_, commands, _ := strings.Cut(run(t, command, "--help"), "Commands:")
	for _, found := range regexp.MustCompile(`(?m)^  ([a-z]+(?: [a-z]+)?)`).FindAllStringSubmatch(commands, -1) {
		help := run(t, command, append(strings.Fields(found[1]), "--help")...)
		for _, option := range regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+)`).FindAllStringSubmatch(help, -1) {
			lines = append(lines, "afterimage "+found[1]+": "+option[1])
		}
	}
	return lines
}
