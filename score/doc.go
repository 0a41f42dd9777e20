// Package score runs a model on each row of tables, in constant memory and on all cores.
//
//	opened, err := pipeline.Open(ctx, "churn/model.onnx")
//	...
//	model, err := score.New(ctx, opened)
//	...
//	job := model.NewJob(output, table.Parquet, score.Config{Keep: []string{"id"}})
//	rows, err := job.Open(input, table.CSV)
//	...
//	err = job.Score(ctx, rows)
//	...
//	err = job.Close(ctx)
//
// Columns feed the model's inputs by name, and each element of a row's outputs becomes a column.
package score
