// Code generated from proto/token.proto by scripts/generate.mjs. DO NOT EDIT.

package tokenpb

import "turnstile/lib/go/wire"

type Claims struct {
	User    string
	Role    string
	Expires int64
}

func (m Claims) Marshal() (data []byte) {
	data = wire.AppendString(data, 1, m.User)
	data = wire.AppendString(data, 2, m.Role)
	data = wire.AppendInt(data, 3, m.Expires)
	return data
}

func UnmarshalClaims(data []byte) (m Claims, err error) {
	fields, err := wire.Parse(data)
	m.User = fields.String(1)
	m.Role = fields.String(2)
	m.Expires = fields.Int(3)
	return m, err
}
