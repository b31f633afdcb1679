import type { Handler } from "../../lib/ts/http";
import type { Ring } from "../../lib/ts/keyring";
import { authenticate } from "./authenticate";
import { forwarded } from "./forward";
import { RateLimit } from "./ratelimit";
import { decide } from "./routes";

export function gateway(ring: Ring, billing: Handler, now: () => Date, perMinute = 600): Handler {
  const limit = new RateLimit(perMinute);
  return async (request) => {
    const outcome = authenticate(ring, request, now());
    if ("refusal" in outcome) return { status: 401, body: outcome.refusal };
    const caller = outcome.claims;
    if (!limit.admit(caller, now())) return { status: 429, body: `too many requests from ${caller.user}` };
    switch (decide(caller, request.method, request.path)) {
      case "unknown":
        return { status: 404, body: "no such route" };
      case "forbidden":
        return { status: 403, body: `not open to the role ${caller.role}` };
      case "allowed":
        return billing(forwarded(request, caller));
    }
  };
}

export function overHttp(url: string): Handler {
  return async ({ method, path, headers }) => {
    const response = await fetch(url + path, { method, headers: headers as Record<string, string> });
    return { status: response.status, body: await response.json() };
  };
}
