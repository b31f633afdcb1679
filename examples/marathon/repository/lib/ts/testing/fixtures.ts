import type { Claims } from "../../../gen/ts/token";
import { Ring } from "../keyring";

export const keys = "k2:new-secret,k1:old-secret";
export const ring = new Ring(keys);
export const now = new Date(1_000_000);

export const ada: Claims = { user: "ada", tenant: "acme", session: "s1", scopes: ["billing:*"], expiresMs: 2_000_000 };
export const bob: Claims = { ...ada, user: "bob", session: "s2", scopes: ["billing:read"] };
export const otherAda: Claims = { ...ada, tenant: "globex", session: "s4" };
