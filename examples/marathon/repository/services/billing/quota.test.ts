import assert from "node:assert/strict";
import test from "node:test";
import { seededDatabase } from "../../lib/ts/testing/database";
import { ada, bob, now, otherAda } from "../../lib/ts/testing/fixtures";
import { remaining, spend } from "./quota";

test("a tenant's users draw on one quota", (t) => {
  const db = seededDatabase(t);
  assert.ok(spend(db, ada, 4000, now));
  assert.deepEqual([remaining(db, bob, now), remaining(db, otherAda, now)], [1000, 100]);
});

test("what does not fit is not recorded", (t) => {
  const db = seededDatabase(t);
  assert.deepEqual([101, 100, 1].map((units) => spend(db, otherAda, units, now)), [false, true, false]);
});

test("an unknown tenant has nothing", (t) => {
  assert.equal(remaining(seededDatabase(t), { tenant: "initech", user: "ada" }, now), 0);
});
