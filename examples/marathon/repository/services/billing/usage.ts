import type { Database } from "../../lib/ts/sqlite";

export interface Caller {
  user: string;
}

export function monthOf(date: Date): string {
  return date.toISOString().slice(0, 7);
}

export function record(db: Database, caller: Caller, units: number, now: Date): void {
  db.query("INSERT INTO usage (user, month, units) VALUES (?, ?, ?)", caller.user, monthOf(now), units);
}

export function usedThisMonth(db: Database, user: string, now: Date): number {
  const sum = "SELECT total(units) AS units FROM usage WHERE user = ? AND month = ?";
  return db.query<{ units: number }>(sum, user, monthOf(now))[0].units;
}
