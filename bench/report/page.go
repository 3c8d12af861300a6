package main

import (
	"fmt"
	"strings"
)

// A page gathers one section's Markdown.
type page struct {
	strings.Builder
	folder  string
	inGoals bool // whether the last block is a table of goals
}

// paragraph starts a block. Each follows a blank line.
func (p *page) paragraph(text string) {
	fmt.Fprintf(p, "\n%s\n", text)
	p.inGoals = false
}

// table starts a table from headings with bars between them. The first few columns hold text, and the rest figures.
func (p *page) table(textColumns int, headings string) {
	figures := strings.Count(headings, "|") + 1 - textColumns
	p.paragraph("| " + headings + " |\n|" + strings.Repeat("---|", textColumns) + strings.Repeat("--:|", figures))
}

func (p *page) row(format string, values ...any) { fmt.Fprintf(p, "| "+format+" |\n", values...) }

// goal adds a row to the table of goals, which it starts if need be.
func (p *page) goal(what, measured, target string, met bool) {
	if !p.inGoals {
		p.table(1, "Goal | Measured | Target | Met")
		p.inGoals = true
	}
	p.row("%s | %s | %s | %s", what, measured, target, yesNo(met))
}

func (p *page) atMost(what, format string, got, target float64) {
	p.goal(what, fmt.Sprintf(format, got), fmt.Sprint("at most ", target), got <= target)
}

func (p *page) atLeast(what, format string, got, target float64) {
	p.goal(what, fmt.Sprintf(format, got), fmt.Sprint("at least ", target), got >= target)
}

func yesNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
