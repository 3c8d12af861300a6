package main

import (
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A panel is one pair of axes. Its y axis is always logarithmic.
type panel struct {
	title, x, y string
	linearX     bool
	series      []series
}

type series struct {
	name   string
	points plotter.XYs
}

func (s *series) add(x, y float64) { s.points = append(s.points, plotter.XY{X: x, Y: y}) }

// Colours that colour-blind readers can tell apart, each with a shape of its own.
var (
	colours = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}}
	shapes  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{}}
)

// chart draws rows of panels into an SVG file, under one legend, and shows it on the page.
func (p *page) chart(name, description string, rows ...[]panel) {
	const width, legendHeight, margin = 640, 26, 10
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	height := vg.Length(legendHeight + 110 + 190*len(rows))
	svg := vgsvg.New(width, height)
	whole := draw.New(svg)
	whole.SetColor(color.White) // for dark themes
	whole.Fill(whole.Path())

	tiles := draw.Tiles{
		Rows: len(rows), Cols: len(rows[0]), PadX: margin, PadY: margin,
		PadTop: legendHeight + margin, PadBottom: margin, PadLeft: margin, PadRight: 2 * margin,
	}
	for y, row := range rows {
		for x, each := range row {
			each.plot().Draw(tiles.At(whole, x, y))
		}
	}
	drawLegend(whole, rows[0][0].series, vg.Point{X: 60, Y: height - legendHeight/2 - 2})

	path := "charts/" + name + ".svg"
	check(os.MkdirAll(filepath.Join(p.folder, "charts"), 0o755))
	var text strings.Builder
	_, err := svg.WriteTo(&text)
	check(err)
	portable := strings.ReplaceAll(text.String(), "Liberation Sans", "Liberation Sans,Arial,sans-serif")
	check(os.WriteFile(filepath.Join(p.folder, path), []byte(portable), 0o644))
	p.paragraph("![%s](%s)", description, path)
}

func glyph(i int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: colours[i], Shape: shapes[i], Radius: 3.5}
}

func drawLegend(c draw.Canvas, all []series, at vg.Point) {
	style := plot.New().Legend.TextStyle
	style.YAlign = draw.YCenter
	for i, s := range all {
		c.DrawGlyph(glyph(i), at)
		c.FillText(style, at.Add(vg.Point{X: 8, Y: 1}), s.name)
		at.X += style.Width(s.name) + 32
	}
}

func (p panel) plot() *plot.Plot {
	out, grid := plot.New(), plotter.NewGrid()
	out.Title.Text, out.X.Label.Text, out.Y.Label.Text = p.title, p.x, p.y
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{225}, color.Gray{225}
	out.Add(grid)
	for i, s := range p.series {
		line, points, err := plotter.NewLinePoints(s.points)
		check(err)
		line.Color, line.Width, points.GlyphStyle = colours[i], 1.5, glyph(i)
		out.Add(line, points)
	}
	logarithmic(&out.Y)
	if p.linearX {
		out.X.Min, out.X.Max = min(out.X.Min, 0), 1.05*out.X.Max
	} else {
		logarithmic(&out.X)
	}
	return out
}

func logarithmic(axis *plot.Axis) {
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(roundTicks)
	axis.Min, axis.Max = axis.Min/1.3, axis.Max*1.3
}

// roundTicks marks 1, 2 and 5 times each power of ten, in plain decimals.
func roundTicks(least, most float64) (ticks []plot.Tick) {
	for power := int(math.Floor(math.Log10(least))); math.Pow10(power) <= most; power++ {
		for _, digit := range []float64{1, 2, 5} {
			if v := digit * math.Pow10(power); least <= v && v <= most {
				ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'f', max(-power, 0), 64)})
			}
		}
	}
	return ticks
}
