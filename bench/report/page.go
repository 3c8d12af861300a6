package main

import (
	"fmt"
	"strings"
)

// A page gathers one section's Markdown.
type page struct {
	strings.Builder
	folder string
}

func (p *page) paragraph(text string) { fmt.Fprintf(p, "%s\n\n", text) }

// table starts a table from headings with bars between them. The first few columns hold text, and the rest figures.
func (p *page) table(textColumns int, headings string) {
	figures := strings.Count(headings, "|") + 1 - textColumns
	fmt.Fprintf(p, "| %s |\n|%s%s\n", headings, strings.Repeat("---|", textColumns), strings.Repeat("--:|", figures))
}

func (p *page) row(format string, values ...any) { fmt.Fprintf(p, "| "+format+" |\n", values...) }

func (p *page) endTable() { p.WriteString("\n") }

func (p *page) goals() { p.table(1, "Goal | Measured | Target | Met") }

func (p *page) atMost(what, format string, got, target float64) {
	p.row("%s | "+format+" | at most %g | %s", what, got, target, yesNo(got <= target))
}

func (p *page) atLeast(what, format string, got, target float64) {
	p.row("%s | "+format+" | at least %g | %s", what, got, target, yesNo(got >= target))
}

func yesNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
