// Tokenize times package tokenizer for bench/tokenizing.py, and prints the result as JSON.
//
//	tokenize TOKENIZER.json TEXTS.json
package main

import (
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/weft/weft/tokenizer"
)

// report has times in seconds. A pass encodes each text once, and the first starts with no word in the cache.
type report struct {
	Load   float64 `json:"load"`
	First  float64 `json:"first"`
	Best   float64 `json:"best"`
	Tokens int     `json:"tokens"`
}

const passes = 5

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: tokenize TOKENIZER.json TEXTS.json")
	}
	r, err := measure(os.Args[1], os.Args[2])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(r)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measure(tokenizerPath, textsPath string) (r report, err error) {
	var texts []string
	file, err := os.ReadFile(textsPath)
	if err == nil {
		err = json.Unmarshal(file, &texts)
	}
	if err != nil {
		return r, err
	}
	began := time.Now()
	t, err := tokenizer.Load(tokenizerPath)
	if err != nil {
		return r, err
	}
	r.Load = time.Since(began).Seconds()
	for pass := range passes {
		began, r.Tokens = time.Now(), 0
		for _, text := range texts {
			e, err := t.Encode(text, tokenizer.Truncate(0), tokenizer.Pad(0))
			if err != nil {
				return r, err
			}
			r.Tokens += len(e.IDs)
		}
		took := time.Since(began).Seconds()
		if pass == 0 {
			r.First, r.Best = took, took
		}
		r.Best = min(r.Best, took)
	}
	return r, nil
}
