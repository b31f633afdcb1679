// Package wire is the part of the protobuf encoding that the generated code needs.
package wire

import (
	"encoding/binary"
	"errors"
)

const varint, delimited = 0, 2

var ErrMalformed = errors.New("malformed message")

func AppendInt(data []byte, number uint64, value int64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(data, number<<3|varint), uint64(value))
}

func AppendString(data []byte, number uint64, value string) []byte {
	data = binary.AppendUvarint(data, number<<3|delimited)
	return append(binary.AppendUvarint(data, uint64(len(value))), value...)
}

func AppendStrings(data []byte, number uint64, values []string) []byte {
	for _, value := range values {
		data = AppendString(data, number, value)
	}
	return data
}

// Fields holds a message's values by field number.
type Fields struct {
	ints  map[uint64]int64
	texts map[uint64][]string
}

func Parse(data []byte) (Fields, error) {
	fields := Fields{map[uint64]int64{}, map[uint64][]string{}}
	for len(data) > 0 {
		tag, n := binary.Uvarint(data)
		if n <= 0 {
			return Fields{}, ErrMalformed
		}
		value, m := binary.Uvarint(data[n:])
		if m <= 0 {
			return Fields{}, ErrMalformed
		}
		data = data[n+m:]
		switch {
		case tag&7 == varint:
			fields.ints[tag>>3] = int64(value)
		case tag&7 == delimited && value <= uint64(len(data)):
			fields.texts[tag>>3] = append(fields.texts[tag>>3], string(data[:value]))
			data = data[value:]
		default:
			return Fields{}, ErrMalformed
		}
	}
	return fields, nil
}

func (f Fields) Int(number uint64) int64 { return f.ints[number] }

func (f Fields) Strings(number uint64) []string { return f.texts[number] }

func (f Fields) String(number uint64) (last string) {
	for _, last = range f.texts[number] {
	}
	return last
}
