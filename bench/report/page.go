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

// paragraph starts a block. Each follows a blank line.
func (p *page) paragraph(format string, values ...any) { fmt.Fprintf(p, "\n"+format+"\n", values...) }

// table starts a table from headings with bars between them. The first few columns hold text, and the rest figures.
func (p *page) table(textColumns int, headings string) {
	figures := strings.Count(headings, "|") + 1 - textColumns
	p.paragraph("| %s |\n|%s%s", headings, strings.Repeat("---|", textColumns), strings.Repeat("--:|", figures))
}

func (p *page) row(format string, values ...any) { fmt.Fprintf(p, "| "+format+" |\n", values...) }
