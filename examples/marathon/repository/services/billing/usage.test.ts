import assert from "node:assert/strict";
import test from "node:test";
import { seededDatabase } from "../../lib/ts/testing/database";
import { record, usedThisMonth } from "./usage";

const [january, february] = [new Date("2030-01-31T23:59:59Z"), new Date("2030-02-01T00:00:00Z")];

test("usage adds up by tenant and month", (t) => {
  const db = seededDatabase(t);
  record(db, { tenant: "acme", user: "ada" }, 5, january);
  record(db, { tenant: "acme", user: "bob" }, 7, january);
  record(db, { tenant: "acme", user: "bob" }, 1, february);
  record(db, { tenant: "globex", user: "ada" }, 9, january);
  assert.deepEqual([usedThisMonth(db, "acme", january), usedThisMonth(db, "globex", february)], [12, 0]);
});

test("a user of another tenant cannot be charged", (t) => {
  assert.throws(() => record(seededDatabase(t), { tenant: "globex", user: "bob" }, 1, january), /FOREIGN KEY/);
});
