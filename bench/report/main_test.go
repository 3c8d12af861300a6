package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRewriteTouchesOneSection(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	const rest = "<!-- end a -->\nprose\n<!-- begin b -->\nkept\n<!-- end b -->\n"
	check(os.WriteFile(path, []byte("top\n<!-- begin a -->\nold\n"+rest), 0o600))
	check(rewrite(path, "a", "\nnew\n"))
	if rewrite(path, "c", "lost\n") == nil {
		t.Error("a section with no markers was accepted")
	}
	if got, _ := os.ReadFile(path); string(got) != "top\n<!-- begin a -->\n\nnew\n\n"+rest {
		t.Errorf("the page is now:\n%s", got)
	}
}
