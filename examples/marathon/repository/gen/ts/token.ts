// Code generated from proto/token.proto by scripts/generate.mjs. DO NOT EDIT.
import * as wire from "../../lib/ts/wire";

export interface Claims {
  user: string;
  role: string;
  expires: number;
}

export function encodeClaims(m: Claims): Buffer {
  return Buffer.concat([
    wire.writeString(1, m.user),
    wire.writeString(2, m.role),
    wire.writeInt(3, m.expires),
  ]);
}

export function decodeClaims(data: Buffer): Claims {
  const fields = wire.parse(data);
  return {
    user: wire.readString(fields, 1),
    role: wire.readString(fields, 2),
    expires: wire.readInt(fields, 3),
  };
}
