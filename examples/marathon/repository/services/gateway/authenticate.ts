import type { Claims } from "../../gen/ts/token";
import type { Request } from "../../lib/ts/http";
import type { Ring } from "../../lib/ts/keyring";
import { TokenError, verify } from "../../lib/ts/token";

export type Outcome = { claims: Claims } | { refusal: string };

/** Who sent the request. Revocation is not looked up here, which is why tokens are short-lived. */
export function authenticate(ring: Ring, request: Request, now: Date): Outcome {
  const text = request.headers.authorization?.match(/^Bearer (\S+)$/)?.[1];
  if (!text) return { refusal: "no token" };
  try {
    const claims = verify(ring, text, now);
    return claims.user ? { claims } : { refusal: "incomplete token" };
  } catch (error) {
    if (error instanceof TokenError) return { refusal: error.message };
    throw error;
  }
}
