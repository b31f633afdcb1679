import type { Database } from "../../lib/ts/sqlite";
import { type Caller, record, usedThisMonth } from "./usage";

/** The units that the caller has left this month. */
export function remaining(db: Database, caller: Caller, now: Date): number {
  const [plan] = db.query<{ monthly_units: number }>("SELECT monthly_units FROM accounts WHERE user = ?", caller.user);
  return plan ? plan.monthly_units - usedThisMonth(db, caller.user, now) : 0;
}

/** Records the units if all of them fit. */
export function spend(db: Database, caller: Caller, units: number, now: Date): boolean {
  const fits = units <= remaining(db, caller, now);
  if (fits && units > 0) record(db, caller, units, now);
  return fits;
}
