import assert from "node:assert/strict";
import test from "node:test";
import { ada, bob, now, otherAda } from "../../lib/ts/testing/fixtures";
import { RateLimit } from "./ratelimit";

test("a tenant's users share one limit", () => {
  const limit = new RateLimit(2);
  assert.deepEqual([ada, bob, bob].map((caller) => limit.admit(caller, now)), [true, true, false]);
});

test("a namesake in another tenant has its own", () => {
  const limit = new RateLimit(1);
  assert.deepEqual([ada, otherAda].map((caller) => limit.admit(caller, now)), [true, true]);
});

test("the count starts again each minute", () => {
  const limit = new RateLimit(1);
  assert.deepEqual([0, 59_999, 60_000].map((ms) => limit.admit(ada, new Date(ms))), [true, false, true]);
});
