import type { Claims } from "../../gen/ts/token";
import { allows } from "../../lib/ts/access";

const ROUTES = [
  { method: "GET", path: /^\/quota$/, needs: "viewer" },
  { method: "POST", path: /^\/usage\/\d+$/, needs: "member" },
  { method: "GET", path: /^\/invoices\/\d{4}-\d\d$/, needs: "admin" },
];

export type Decision = "allowed" | "forbidden" | "unknown";

/** Whether the caller may make this request. What is not listed is never forwarded. */
export function decide(caller: Claims, method: string, path: string): Decision {
  const route = ROUTES.find((each) => each.method === method && each.path.test(path));
  if (!route) return "unknown";
  return allows(caller.role, route.needs) ? "allowed" : "forbidden";
}
