package tokenizer

import "unicode/utf8"

// Byte-level vocabularies spell each byte as a visible character. Those that are visible in Latin-1 stand for
// themselves, and the others, in order, get the characters from U+0100 on.
const (
	firstStandIn = 0x100
	spaceStandIn = firstStandIn + ' '       // Ġ
	delStandIn   = spaceStandIn + 1         // For 0x7f, and so on up to 0xa0.
	lastStandIn  = delStandIn + 0xa1 - 0x7f // For the soft hyphen.
	softHyphen   = 0xad
)

func characterOf(b byte) rune {
	switch {
	case b <= ' ':
		return firstStandIn + rune(b)
	case 0x7f <= b && b <= 0xa0:
		return delStandIn + rune(b-0x7f)
	case b == softHyphen:
		return lastStandIn
	}
	return rune(b)
}

func byteOf(r rune) (byte, bool) {
	b := byte(r)
	if r == lastStandIn {
		b = softHyphen
	} else if r >= delStandIn {
		b = byte(r - delStandIn + 0x7f)
	}
	return b, characterOf(b) == r
}

// spellBytes is the step that replaces each byte by its character.
func spellBytes(s *stage, p piece) {
	text, spans := s.out.text[:0], s.out.spans[:0]
	for i, b := range p.text {
		if r := characterOf(b); r < utf8.RuneSelf {
			text, spans = append(text, b), append(spans, p.spans[i])
		} else {
			text, spans = append(text, 0xc0|byte(r>>6), 0x80|byte(r&0x3f)), append(spans, p.spans[i], p.spans[i])
		}
	}
	s.out = piece{text, spans}
	s.pass(s.out)
}

// appendBytes appends the bytes that a token spells. One with any other character, as an added token may have,
// stands for itself.
func appendBytes(to []byte, token string) []byte {
	start := len(to)
	for _, r := range token {
		b, ok := byteOf(r)
		if !ok {
			return append(to[:start], token...)
		}
		to = append(to, b)
	}
	return to
}
