package named_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/named"
)

// ColBERT's MaxSim gives each query token its best match among a document's tokens.
func ExampleCompile() {
	maxSim, err := named.Compile(
		"sum(reduce(sum(query(qt) * attribute(dt), x), max, dt), qt)",
		map[string]string{
			"query(qt)":     "tensor<float>(qt{},x[2])",
			"attribute(dt)": "tensor<float>(dt{},x[2])",
		})
	if err != nil {
		log.Fatal(err)
	}
	embeddings := weft.From([][]float32{{1, 0}, {0, 2}, {1, 1}})
	score, err := maxSim.Run(context.Background(), named.Values{
		"query(qt)":     named.Parse("tensor<float>(qt{},x[2]):{0:[1,0],1:[0,1]}"),
		"attribute(dt)": named.FromBlocks(embeddings, "dt", []string{"0", "1", "2"}, "x"),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(score.Item())
	// Output: 3 <nil>
}

func ExampleTensor_Join() {
	interests := named.Parse("tensor(topic{}):{jazz:2,chess:1}")
	article := named.Parse("tensor(topic{}):{jazz:3,tennis:5}")
	fmt.Println(interests.Join(article, func(a, b *weft.Tensor) *weft.Tensor { return a.Mul(b).Add(1) }))
	// Output: tensor(topic{}):{jazz:7}
}
