// Package server serves models over the protocols that their clients already speak: the Open Inference Protocol
// over REST and gRPC, OpenAI's embeddings and chat completions, and the reranking of Text Embeddings Inference.
//
//	s := server.New(server.Config{})
//	err := s.Load(ctx, "models/ranker", "hf:Xenova/all-MiniLM-L6-v2")
//	...
//	http.Handle("/", s)
//
// Requests that arrive while a model is busy run as one batch, and each gets the answer that it would get alone,
// up to rounding. An idle model runs a request at once, and one that is too busy refuses it at once.
//
// gRPC needs HTTP/2. [Server.Serve] sets that up, with timeouts and draining.
package server
