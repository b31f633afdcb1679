import type { Claims } from "../../gen/ts/token";
import type { Request } from "../../lib/ts/http";

const PASSED_ON = ["accept", "x-request-id"];

/** The request as a service behind the gateway gets it: the token gives way to headers that name the caller. */
export function forwarded(request: Request, caller: Claims): Request {
  const kept = Object.entries(request.headers).filter(([name]) => PASSED_ON.includes(name));
  const identity = { "x-user": caller.user, "x-role": caller.role };
  return { ...request, headers: { ...Object.fromEntries(kept), ...identity } };
}
