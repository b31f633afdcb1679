import type { Handler } from "../../lib/ts/http";
import type { Database } from "../../lib/ts/sqlite";
import { invoice } from "./invoices";
import { remaining, spend } from "./quota";

/** Billing trusts the gateway's headers, so only the gateway may reach it. */
export function billing(db: Database, now: () => Date): Handler {
  return async ({ method, path, headers }) => {
    const { "x-user": user } = headers;
    if (!user) return { status: 401, body: "no caller" };
    const caller = { user };
    const [, resource, argument] = path.split("/");
    switch (`${method} ${resource}`) {
      case "GET quota":
        return { status: 200, body: remaining(db, caller, now()) };
      case "POST usage":
        if (!spend(db, caller, Number(argument), now())) return { status: 402, body: "over the quota" };
        return { status: 200, body: remaining(db, caller, now()) };
      case "GET invoices":
        return { status: 200, body: invoice(db, user, argument) };
      default:
        return { status: 404, body: "no such route" };
    }
  };
}
