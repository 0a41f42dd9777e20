// Package weftbeam runs models in pipelines of Apache Beam's Go SDK.
//
//	rows := beam.ParDo(s, toRow, records) // KV<K, weftbeam.Row>
//	results, failed := weftbeam.Infer(s, weftbeam.Model{Path: "gs://bucket/model.onnx"}, rows)
//
// The engine is Go, so the worker's binary is all that a runner needs.
package weftbeam
