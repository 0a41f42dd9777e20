package score_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/score"
	"github.com/weft/weft/table"
)

func ExampleJob() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx, column := context.Background(), weft.Shaped(weft.Float32, "rows")
	g, err := weft.NewGraph(weft.Types{"price": column, "count": column}, func(in weft.Values) weft.Values {
		return weft.Values{"cost": in["price"].Mul(in["count"])}
	})
	check(err)
	model, err := score.New(ctx, &pipeline.Model{Graph: g})
	check(err)

	job := model.NewJob(os.Stdout, table.JSONLines, score.Config{Keep: []string{"item"}})
	rows, err := job.Open(strings.NewReader("item,count,price\n007,2,1.5\n042,3,\n"), table.CSV)
	check(err)
	check(job.Score(ctx, rows))
	check(job.Close(ctx))
	// Output:
	// {"item":"007","cost":3.0}
	// {"item":"042","cost":null}
}
