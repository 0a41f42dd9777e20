package diagram

import (
	"bufio"
	"cmp"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"unicode/utf8"
)

// Sizes in pixels. A character of a monospaced font is about 0.6 of its size wide.
const (
	titleSize, detailSize = 13, 10
	characterWidth        = 0.61
	lineHeight            = 13
	padding               = 7
	rowGap                = 26
	margin                = 16
)

func boxWidth(n *Node) float64 {
	width, size := 0.0, titleSize
	for _, line := range n.lines() {
		width, size = max(width, characterWidth*float64(size*utf8.RuneCountInString(line))), detailSize
	}
	return width + 2*padding
}

// height returns that of a cell's box.
func (c *cell) height() float64 {
	if c.node == nil {
		return 0
	}
	return float64(lineHeight*(1+len(c.node.Details)) + 2*padding)
}

// WriteSVG lays the graph out and writes it as a picture.
func WriteSVG(w io.Writer, nodes []Node) error {
	rows, err := layout(nodes, boxWidth)
	if err != nil {
		return err
	}
	var left, right, height float64
	tops, bottoms := make([]float64, len(rows)), make([]float64, len(rows))
	for i, row := range rows {
		tops[i] = height + gapAbove(row)
		for _, c := range row {
			left, right = min(left, c.x-c.width/2), max(right, c.x+c.width/2)
			height = max(height, tops[i]+c.height())
		}
		bottoms[i] = height
	}
	b := bufio.NewWriter(w)
	fmt.Fprintf(b, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f"
 font-family="monospace" text-anchor="middle">
<defs><marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="7" markerHeight="7" orient="90">
<path d="M0 0L8 4L0 8z" fill="#667"/></marker></defs>
<rect width="100%%" height="100%%" fill="white"/>
<g transform="translate(%.1f %d)">
`, right-left+2*margin, height+2*margin, margin-left, margin)
	for i, row := range rows {
		for _, c := range row {
			c.drawArrows(b, bottoms[max(i-1, 0)], tops[i])
			c.drawBox(b, tops[i], bottoms[i])
		}
	}
	fmt.Fprintln(b, "</g>\n</svg>")
	return b.Flush()
}

// gapAbove leaves more room for arrows that go far sideways, or they would merge.
func gapAbove(row []*cell) (gap float64) {
	for _, c := range row {
		for _, from := range c.above {
			gap = max(gap, rowGap+math.Abs(c.x-from.x)/12)
		}
	}
	return min(gap, 6*rowGap)
}

// drawArrows draws the curves from the row above, which end side by side on a box.
func (c *cell) drawArrows(w io.Writer, start, top float64) {
	tip, spacing := "", min(12, c.width/float64(len(c.above)+1))
	if c.node != nil {
		tip = ` marker-end="url(#tip)"`
	}
	sources := slices.SortedFunc(slices.Values(c.above), func(a, b *cell) int { return cmp.Compare(a.x, b.x) })
	for i, from := range sources {
		x := c.x + spacing*(float64(i)-float64(len(sources)-1)/2)
		fmt.Fprintf(w, `<path d="M%.1[1]f %.0[2]fC%.1[1]f %.0[3]f %.1[4]f %.0[5]f %.1[4]f %.0[6]fv6" `+
			`fill="none" stroke="#667"%[7]s/>`+"\n",
			from.x, start, (start+top)/2, x, (start+top)/2-6, top-6, tip)
	}
}

// drawBox draws the cell, and carries its arrows on to the bottom of its row.
func (c *cell) drawBox(w io.Writer, top, bottom float64) {
	if len(c.below) > 0 && top+c.height() < bottom {
		fmt.Fprintf(w, `<path d="M%.1f %.0fV%.0f" stroke="#667"/>`+"\n", c.x, top+c.height(), bottom)
	}
	if c.node == nil {
		return
	}
	fmt.Fprintf(w, `<rect x="%.1f" y="%.0f" width="%.1f" height="%.0f" rx="5" fill="%s" stroke="#445"/>`+"\n",
		c.x-c.width/2, top, c.width, c.height(), html.EscapeString(c.node.Fill))
	style := fmt.Sprintf(`font-size="%d" font-weight="bold"`, titleSize)
	for i, line := range c.node.lines() {
		fmt.Fprintf(w, `<text x="%.1f" y="%.0f" %s>%s</text>`+"\n",
			c.x, top+padding+lineHeight*float64(i+1)-3, style, html.EscapeString(line))
		style = fmt.Sprintf(`font-size="%d" fill="#334"`, detailSize)
	}
}
