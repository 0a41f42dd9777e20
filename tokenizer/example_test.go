package tokenizer_test

import (
	"fmt"
	"log"

	"github.com/weft/weft/tokenizer"
)

func Example() {
	t, err := tokenizer.Load("testdata/bert.json")
	if err != nil {
		log.Fatal(err)
	}
	text := "The Café"
	e, err := t.Encode(text, tokenizer.NoSpecial())
	if err != nil {
		log.Fatal(err)
	}
	for i, id := range e.IDs {
		token, _ := t.Token(id)
		fmt.Println(token, text[e.Offsets[i][0]:e.Offsets[i][1]])
	}
	// Output:
	// the The
	// cafe Café
}
