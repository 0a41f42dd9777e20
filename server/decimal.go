package server

import (
	"encoding/binary"
	"math"
)

// parseDecimal reads a float32 such as -0.12345678359270096 at the start of a text, and returns its length.
// That is 0 for any number that it leaves to strconv, which takes a quarter of a server's time on rows of these.
func parseDecimal(text []byte) (value float32, n int) {
	const mostDigits = 19 // Any 19 fit in 64 bits.
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		n++
	}
	start := n
	digits, n := appendDigits(0, text, n)
	count, decimals := n-start, 0
	if count > 0 && n < len(text) && text[n] == '.' {
		point := n + 1
		if count == 1 && digits == 0 {
			count = 0
		}
		digits, n = appendDigits(digits, text, point)
		decimals = n - point
		count += decimals
	}
	if count == 0 || count > mostDigits || n == len(text) || !endsWord[text[n]] {
		return 0, 0
	}
	// Two roundings leave the quotient within two units of the exact one, and it is no subnormal float32.
	// So both round to the same float32, unless it lies that near the middle of two.
	const dropped, middle, margin = 1<<29 - 1, 1 << 28, 4
	quotient := float64(digits) / math.Pow10(decimals)
	if math.Float64bits(quotient)&dropped-(middle-margin) <= 2*margin {
		return 0, 0
	}
	if negative {
		quotient = -quotient
	}
	return float32(quotient), n
}

// appendDigits extends a number by the digits of a text from a position, and returns where they end.
func appendDigits(number uint64, text []byte, at int) (uint64, int) {
	const each = 0x01010101_01010101
	for ; at+8 <= len(text); at += 8 {
		w := binary.LittleEndian.Uint64(text[at:]) ^ '0'*each
		if (w|(w+0x76*each))&(0x80*each) != 0 { // A byte is over 9.
			break
		}
		// Neighbours merge into 4 numbers of 2 digits, 2 of 4, and 1 of 8.
		w = (w*10 + w>>8) & 0x00ff00ff_00ff00ff
		w = (w*100 + w>>16) & 0x0000ffff_0000ffff
		number = number*1e8 + (w*1e4+w>>32)&0xffffffff
	}
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		number = number*10 + uint64(text[at]-'0')
	}
	return number, at
}
