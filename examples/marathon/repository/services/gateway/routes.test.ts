import assert from "node:assert/strict";
import test from "node:test";
import { ada, bob } from "../../lib/ts/testing/fixtures";
import { decide } from "./routes";

test("a reader sees the quota and nothing else", () => {
  assert.equal(decide(bob, "GET", "/quota"), "allowed");
  assert.equal(decide(bob, "POST", "/usage/5"), "forbidden");
  assert.equal(decide(bob, "GET", "/invoices/2030-01"), "forbidden");
});

test("usage and invoices each have a scope", () => {
  assert.equal(decide({ ...bob, scopes: ["billing:write"] }, "POST", "/usage/5"), "allowed");
  assert.equal(decide({ ...bob, scopes: ["billing:invoices"] }, "GET", "/invoices/2030-01"), "allowed");
});

test("a wildcard opens no unlisted route", () => {
  assert.equal(decide(ada, "DELETE", "/quota"), "unknown");
  assert.equal(decide(ada, "GET", "/invoices/../quota"), "unknown");
});
