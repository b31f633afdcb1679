// Signs and verifies tokens. lib/go/token must agree with it byte for byte.
import { timingSafeEqual } from "node:crypto";
import { type Claims, decodeClaims, encodeClaims } from "../../gen/ts/token";
import type { Ring } from "./keyring";

export class TokenError extends Error {}

export function sign(ring: Ring, claims: Claims): string {
  const signed = encodeClaims(claims).toString("base64url");
  return `${signed}.${ring.mac(signed)}`;
}

function same(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** The claims of a token that the ring signed and that has not expired. */
export function verify(ring: Ring, text: string, now: Date): Claims {
  const parts = text.split(".");
  if (parts.length !== 2) throw new TokenError("malformed token");
  if (!same(parts[1], ring.mac(parts[0]))) throw new TokenError("bad signature");
  const claims = decodeClaims(Buffer.from(parts[0], "base64url"));
  if (claims.expires * 1000 <= now.getTime()) throw new TokenError("expired token");
  return claims;
}
