package diagram

import (
	"bytes"
	"encoding/xml"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestBoxesDoNotOverlapAndEveryArrowArrives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	nodes := make([]Node, 200)
	for i := 1; i < len(nodes); i++ {
		nodes[i].Title = strings.Repeat("x", random.IntN(30))
		for range random.IntN(4) {
			nodes[i].From = append(nodes[i].From, random.IntN(i))
		}
	}
	rows, err := layout(nodes, boxWidth)
	if err != nil {
		t.Fatal(err)
	}
	sources := map[*Node][]*Node{}
	for r, row := range rows {
		for i, c := range row {
			if i > 0 && row[i-1].x+row[i-1].width/2 >= c.x-c.width/2 {
				t.Errorf("cells %d and %d of row %d overlap", i-1, i, r)
			}
			for _, from := range c.above {
				if !slices.Contains(rows[r-1], from) {
					t.Fatalf("an arrow into row %d skips a row", r)
				}
				for from.node == nil {
					from = from.above[0]
				}
				sources[c.node] = append(sources[c.node], from.node)
			}
		}
	}
	for i, n := range nodes {
		for _, from := range n.From {
			if !slices.Contains(sources[&nodes[i]], &nodes[from]) {
				t.Errorf("no arrow leads from %d to %d", from, i)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `</text><script>"a" & \N`
	nodes := []Node{{Title: name, Details: []string{"bell\a\xff"}}}
	var b bytes.Buffer
	if err := WriteSVG(&b, nodes); err != nil {
		t.Fatal(err)
	}
	var picture struct {
		Text []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(b.Bytes(), &picture); err != nil {
		t.Fatal(err)
	}
	if want := []string{name, "bell\ufffd\ufffd"}; !slices.Equal(picture.Text, want) {
		t.Errorf("the picture says %q, want %q", picture.Text, want)
	}
	b.Reset()
	if err := WriteDOT(&b, nodes); err != nil {
		t.Fatal(err)
	}
	if want := `label="</text><script>\"a\" &amp; \\N\nbell`; !strings.Contains(b.String(), want) {
		t.Errorf("%s lacks %s", &b, want)
	}
}
