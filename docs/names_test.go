package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(blockPattern.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !anchorsOf(read(t, target))[match[2]] {
				t.Errorf("%s links to %s", page, match[0])
			}
		}
	}
}

func anchorsOf(text string) map[string]bool {
	anchors := map[string]bool{}
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors[strings.ReplaceAll(plain, " ", "-")] = true
	}
	return anchors
}

func TestTheTestsThatAreNamedExist(t *testing.T) {
	var tests strings.Builder
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		} else if strings.HasSuffix(path, "_test.go") {
			tests.WriteString(read(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages(t) {
		for _, name := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(read(t, page), -1) {
			if !strings.Contains(tests.String(), "func "+name[1]+"(") {
				t.Errorf("%s names %s", page, name[1])
			}
		}
	}
}

// A name such as `View.Changed` must be a member of a type of that name, in the record of the API.
func TestTheMembersThatAreNamedExist(t *testing.T) {
	types, members := map[string]bool{}, map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m): (?:field|method) ((\w+)(?:\[.*?\])?\.(\w+))`).FindAllStringSubmatch(read(t, "../api/api.txt"), -1) {
		types[match[2]], members[match[2]+"."+match[3]] = true, true
	}
	checked := 0
	for _, page := range pages(t) {
		if page == "csharp.md" || page == "architecture.md" { // which have other types of the same names
			continue
		}
		for _, match := range regexp.MustCompile("`(?:[a-z]+\\.)?(([A-Z]\\w*)\\.[A-Z]\\w*)").FindAllStringSubmatch(read(t, page), -1) {
			if !types[match[2]] {
				continue
			}
			if checked++; !members[match[1]] {
				t.Errorf("%s names %s", page, match[1])
			}
		}
	}
	if checked == 0 {
		t.Error("no name was found to check")
	}
}
